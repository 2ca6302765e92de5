// What goes and what stays when a workspace loses its pod, or is deleted.

import type { WorkspaceSpec } from "@ptyard/sdk/web";
import { condition, type AgentSession, type Shell, type Workspace } from "../api/resources";
import { isResting } from "../status";
import { count } from "../text";
import { storageOf, volumeOf, type Templates } from "./spec";

export interface Consequences {
  lost: string[];
  kept: string[];
}

/** A workspace, and all else that decides what it has to lose. */
export interface Subject {
  workspace: Workspace;
  templates: Templates;
  shells: Shell[];
  agents: AgentSession[];
  /** Whether its claim names it as an owner. Absent if the claim has not been read. */
  ownsClaim?: boolean;
  /** The AgentTask that owns it. */
  task?: { name: string; isRunning: boolean };
}

export function hasPod(workspace: Workspace): boolean {
  return Boolean(workspace.status?.pod) && !isResting(workspace);
}

const hasArchive = (workspace: Workspace) => condition(workspace, "Archived") !== undefined;

const isClaimTerminating = (workspace: Workspace) => condition(workspace, "VolumeLost")?.reason === "ClaimTerminating";

function runningWork({ agents }: Subject): string {
  const turns = agents.filter(({ status }) => status?.phase === "Working" || status?.phase === "AwaitingPermission");
  const programs = "Every running program ends, in terminals and in the background";
  return turns.length > 0 ? `${programs}, along with ${count(turns.length, "agent turn")}.` : `${programs}.`;
}

/** For a suspension, a restart, or an edit that replaces the pod. `next` is the spec of the pod that follows. */
export function ofLosingPod(subject: Subject, next: WorkspaceSpec = subject.workspace.spec): Consequences {
  const { workspace, task } = subject;
  const claim = workspace.status?.volumeClaim;
  const lost: string[] = [];
  const kept: string[] = [];

  if (hasPod(workspace)) {
    lost.push(runningWork(subject));

    // The status tells what this pod has mounted. The spec may already ask for something else.
    if (!claim || isClaimTerminating(workspace)) {
      const why = claim ? `its volume ${claim} is being deleted` : "it has no volume";
      lost.push(`All its files are lost, because ${why}. The agent forgets its conversations.`);
      if (!hasArchive(workspace)) lost.push("Its recordings and histories are lost, because there is no archive.");
    } else {
      lost.push("Files outside /workspace and the home folder are lost, such as /tmp and system packages.");
      if (workspace.status?.keepsOutput === false) lost.push("Terminal output is lost, because it is not kept.");
    }
    if (task?.isRunning) lost.push(`The task ${task.name} loses the attempt that it is making, and may fail.`);
  }

  if (claim && !isClaimTerminating(workspace)) {
    kept.push(`The files in /workspace and the home folder stay on the volume ${claim}.`);
    if (leavesClaim(subject, next))
      lost.push(`The next pod does not use the volume ${claim}, so it lacks those files.`);
  }
  return { lost, kept };
}

/** Whether a pod of this spec would get other storage than the claim that is in use. */
export function leavesClaim({ workspace, templates }: Subject, next: WorkspaceSpec): boolean {
  const { volumeClaim, existingClaimUid } = workspace.status ?? {};
  const volume = volumeOf(next, templates);
  if (!volumeClaim || !volume) return false;

  if (volume.existingClaim !== undefined) return volume.existingClaim !== volumeClaim;
  return volume.ephemeral || Boolean(existingClaimUid);
}

export function ofSuspending(subject: Subject): Consequences {
  const { workspace, task } = subject;
  const { lost, kept } = ofLosingPod(subject);

  if (task?.isRunning) lost.push("The task waits until the workspace is resumed, and its timeout keeps running.");
  if (hasArchive(workspace)) kept.push("What the archive has of its conversations and terminals can still be read.");
  return { lost, kept };
}

export function ofDeleting(subject: Subject): Consequences {
  const { workspace, shells, agents, task } = subject;
  const { lost, kept } = filesOnDeletion(subject);
  if (hasPod(workspace)) lost.push(runningWork(subject));

  // A Shell's `record` tells only of its next session.
  if (shells.length > 0) lost.push(`${count(shells.length, "terminal")}, with all output and any recordings.`);
  if (agents.length > 0) lost.push(`${count(agents.length, "conversation")}, with all history and diffs.`);
  if (hasArchive(workspace)) lost.push("Everything that the archive holds of it.");

  if (task) {
    lost.push(`The diff, summary and verify log of the task ${task.name}, which owns this workspace.`);
    if (task.isRunning) lost.push("The work that the running task has not pushed. Cancel the task to stop it.");
    kept.push("The task itself stays, with any branch and pull request. A retry gets a new workspace.");
  }
  return { lost, kept };
}

function filesOnDeletion({ workspace, templates, ownsClaim }: Subject): Consequences {
  const { metadata, spec, status } = workspace;
  const claim = status?.volumeClaim;
  const goes = (text: string) => ({ lost: [text], kept: [] });
  const stays = (text: string) => ({ lost: [], kept: [text] });

  if (!claim) return hasPod(workspace) ? goes("All its files, because it has no volume.") : { lost: [], kept: [] };
  if (isClaimTerminating(workspace)) return goes(`All its files, because the volume ${claim} is being deleted.`);

  const storage = storageOf(spec, templates);
  const isExisting = Boolean(status.existingClaimUid) || storage?.existingClaim === claim;
  if (!isExisting && storage?.whenDeleted === "Delete") {
    const who = spec.storage?.whenDeleted ? "the workspace's settings say" : `the template ${spec.template} says`;
    return goes(`The volume ${claim}, with all its files, because ${who} to delete it.`);
  }

  // The claim goes by its owner reference. The operator removes that only while the workspace can have its pod.
  if (ownsClaim) {
    return goes(`The volume ${claim}, with all its files, because it is still marked to go with the workspace.`);
  }
  if (ownsClaim === undefined && !isExisting && !storage) {
    const why = `the template ${spec.template} decides that, and could not be read`;
    return goes(`Possibly the volume ${claim}, with all its files: ${why}.`);
  }
  const isApplied =
    status.observedGeneration === metadata.generation && condition(workspace, "Ready")?.status === "True";
  if (ownsClaim === undefined && !isApplied) {
    return goes(`Possibly the volume ${claim}, with all its files, if it was to be deleted until a recent change.`);
  }
  if (isExisting) return stays(`Its files stay on the claim ${claim}, which ptyard never deletes.`);
  return stays(`The volume ${claim} stays, with its files. A new workspace named ${metadata.name} uses it again.`);
}
