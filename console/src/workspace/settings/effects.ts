// What saving a spec does besides changing it.

import type { WorkspaceSpec } from "@ptyard/sdk/web";
import { condition, type Workspace } from "../../api/resources";
import { hasPod, leavesClaim, ofLosingPod, type Consequences, type Subject } from "../consequences";
import { isEqual } from "../json";
import { inheritedBy, podChanges, storageOf, volumeOf } from "../spec";
import { overdueWarning } from "./idle";

/** Anything in `lost` takes a confirmation. */
export interface Effects extends Consequences {
  /** The changes for which the present pod is replaced. */
  replacing: string[];
}

export function effectsOf(subject: Subject, next: WorkspaceSpec, now: number = Date.now()): Effects {
  const { workspace } = subject;
  const replacing = hasPod(workspace) ? podChanges(workspace.spec, next) : [];
  const { lost, kept } = replacing.length > 0 ? ofReplacing(subject, next) : withoutReplacing(subject, next, now);

  const warnings = [unknownVolumeWarning(subject, next), expiryWarning(subject, next)];
  return { replacing, lost: [...lost, ...warnings.filter((it) => it !== undefined)], kept };
}

function ofReplacing(subject: Subject, next: WorkspaceSpec): Consequences {
  const { lost, kept } = ofLosingPod(subject, next);
  if (condition(subject.workspace, "UpToDate")?.reason === "Outdated") {
    kept.push("The new pod also gets what has changed in the template or in ptyard since this one started.");
  }
  return { lost, kept };
}

/** The edit itself asks for no new pod. It may still cost this one, or change the volume of the next. */
function withoutReplacing(subject: Subject, next: WorkspaceSpec, now: number): Consequences {
  const causes: string[] = [];
  if (hasPod(subject.workspace) && hasInvalidSpec(subject.workspace)) {
    causes.push("Saving may replace the pod, for an earlier change that the invalid settings have held back.");
  }
  const overdue = overdueWarning(subject, next, now);
  if (overdue) causes.push(overdue);
  if (causes.length === 0) return ofChangingVolume(subject, next);

  const { lost, kept } = ofLosingPod(subject, next);
  return { lost: [...causes, ...lost], kept };
}

/** Giving or clearing a size can switch to or from the template's form of storage. The operator keeps the pod for that. */
function ofChangingVolume(subject: Subject, next: WorkspaceSpec): Consequences {
  const { workspace, templates } = subject;
  const claim = workspace.status?.volumeClaim;
  const volume = volumeOf(next, templates);
  const lost: string[] = [];
  const kept: string[] = [];
  if (!volume || isEqual(volume, volumeOf(workspace.spec, templates))) return { lost, kept };

  if (leavesClaim(subject, next)) {
    lost.push(`The next pod does not use the volume ${claim}, so it lacks the files that are there.`);
    if (volume.ephemeral) lost.push("From then on it has no volume, and its files are lost with each pod.");

    kept.push(`The files in /workspace and the home folder stay on the volume ${claim}.`);
    if (hasPod(workspace)) kept.push("The running pod keeps that volume for as long as it runs.");
  } else if (hasPod(workspace) && !claim && !volume.ephemeral) {
    lost.push("Only the next pod gets a volume. The running pod still has none, so all its files are lost with it.");
  }
  return { lost, kept };
}

function unknownVolumeWarning({ workspace, templates }: Subject, next: WorkspaceSpec): string | undefined {
  const claim = workspace.status?.volumeClaim;
  if (!claim || volumeOf(next, templates)) return undefined;

  const isLeftToTemplate = next.template !== workspace.spec.template || volumeOf(workspace.spec, templates);
  if (!isLeftToTemplate) return undefined;
  return `The next pod may not use the volume ${claim}: the template ${next.template} decides that, and could not be read.`;
}

/** The operator leaves a pod running while it cannot make the next. The status does not say whether it wants to. */
function hasInvalidSpec(workspace: Workspace): boolean {
  const reason = condition(workspace, "Stalled")?.reason;
  return reason === "InvalidBudget" || reason === "InvalidSources" || reason === "InvalidPodTemplate";
}

function expiryOf({ workspace, templates }: Subject, spec: WorkspaceSpec) {
  const inherited = inheritedBy(spec, templates);
  const storage = storageOf(spec, templates);
  const losses = [];

  // A pod that stays keeps its lack of a volume, whatever the spec asks for the next.
  const staysEphemeral =
    hasPod(workspace) && !workspace.status?.volumeClaim && podChanges(workspace.spec, spec).length === 0;

  if (staysEphemeral || storage?.ephemeral || storage?.whenDeleted === "Delete") {
    losses.push("all its files are deleted");
  } else if (!storage) {
    losses.push("its files may be deleted");
  }
  if ((spec.ttlAction ?? inherited?.ttlAction) === "Delete") {
    losses.push("the workspace is deleted with its conversations and recordings");
  }
  return { ttl: spec.ttl ?? inherited?.ttl, losses: losses.join(", and ") };
}

/** The time to live counts from the last use, so new rules for expiry can destroy something as soon as they are saved. */
function expiryWarning(subject: Subject, next: WorkspaceSpec): string | undefined {
  const { workspace } = subject;
  const before = expiryOf(subject, workspace.spec);
  const { ttl, losses } = expiryOf(subject, next);
  if (!losses) return undefined;

  if (workspace.status?.phase === "Expired") {
    return losses === before.losses ? undefined : `It has expired already, so at once ${losses}.`;
  }
  if (!ttl || (ttl === before.ttl && losses === before.losses)) return undefined;
  return `After ${ttl} without use, ${losses}. That counts from the last use, so it can happen at once.`;
}
