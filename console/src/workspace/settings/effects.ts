// What saving a spec does besides changing it.

import type { WorkspaceSpec } from "@ptyard/sdk/web";
import { condition, type Workspace } from "../../api/resources";
import { hasPod, leavesClaim, ofLosingPod, type Consequences, type Subject } from "../consequences";
import { inheritedBy, podChanges, storageOf, type Templates } from "../spec";

/** Anything in `lost` takes a confirmation. */
export interface Effects extends Consequences {
  /** The changes for which the present pod is replaced. */
  replacing: string[];
}

export function effectsOf(subject: Subject, next: WorkspaceSpec): Effects {
  const { workspace } = subject;
  const changes = podChanges(workspace.spec, next);
  const effects: Effects = { replacing: hasPod(workspace) ? changes : [], lost: [], kept: [] };

  const isLeavingClaim = changes.length > 0 && leavesClaim(subject, next);
  if (effects.replacing.length > 0 || isLeavingClaim) Object.assign(effects, ofLosingPod(subject, next));

  if (effects.replacing.length > 0 && condition(workspace, "UpToDate")?.reason === "Outdated") {
    effects.kept.push("The new pod also gets what has changed in the template or in ptyard since this one started.");
  }

  if (effects.replacing.length === 0 && hasPod(workspace) && hasInvalidSpec(workspace)) {
    Object.assign(effects, ofLosingPod(subject, next));
    effects.lost.unshift("Saving may replace the pod, for an earlier change that the invalid settings have held back.");
  }

  const expiry = expiryWarning(subject, next);
  if (expiry) effects.lost.push(expiry);
  return effects;
}

/** The operator leaves a pod running while it cannot make the next. The status does not say whether it wants to. */
function hasInvalidSpec(workspace: Workspace): boolean {
  const reason = condition(workspace, "Stalled")?.reason;
  return reason === "InvalidBudget" || reason === "InvalidSources" || reason === "InvalidPodTemplate";
}

function expiryOf(spec: WorkspaceSpec, templates: Templates) {
  const inherited = inheritedBy(spec, templates);
  const storage = storageOf(spec, templates);
  const losses = [];

  if (!storage) {
    losses.push("its files may be deleted");
  } else if (storage.ephemeral || storage.whenDeleted === "Delete") {
    losses.push("all its files are deleted");
  }
  if ((spec.ttlAction ?? inherited?.ttlAction) === "Delete") {
    losses.push("the workspace is deleted with its conversations and recordings");
  }
  return { ttl: spec.ttl ?? inherited?.ttl, losses: losses.join(", and ") };
}

/** The time to live counts from the last use, so new rules for expiry can destroy something as soon as they are saved. */
function expiryWarning({ workspace, templates }: Subject, next: WorkspaceSpec): string | undefined {
  const before = expiryOf(workspace.spec, templates);
  const { ttl, losses } = expiryOf(next, templates);
  if (!losses) return undefined;

  if (workspace.status?.phase === "Expired") {
    return losses === before.losses ? undefined : `It has expired already, so at once ${losses}.`;
  }
  if (!ttl || (ttl === before.ttl && losses === before.losses)) return undefined;
  return `After ${ttl} without use, ${losses}. That counts from the last use, so it can happen at once.`;
}
