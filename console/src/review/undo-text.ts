// When a turn can be undone, and what that would and would not do.

import type { TurnChanges } from "@ptyard/sdk/web";
import type { AgentTask, Workspace } from "../api/resources";
import type { FileDiff } from "./patch";
import { visible } from "./segments";

const VERDICTS = ["Succeeded", "Failed", "Cancelled"];

/** Why the turn cannot be undone now, if it cannot. */
export function undoObstacle(
  turn: TurnChanges,
  turns: TurnChanges[],
  workspace: Workspace,
  task?: AgentTask,
): string | undefined {
  const phase = workspace.status?.phase;

  if (turns.some(({ running }) => running)) return "A turn is running. Wait for it, or stop it.";
  if (!turn.diffId) return "This turn has no checkpoint.";
  if (turn.changes?.files === 0) return "This turn changed no files.";
  if (task && !VERDICTS.includes(task.status?.phase ?? "")) return "The task has not ended. Wait for it, or cancel it.";
  if (phase === "Expired") return "The workspace has expired.";
  if (phase === "Suspended") return "The workspace is suspended. Resume it first.";
  return undefined;
}

export function undoEffect({ status, oldPath = "" }: FileDiff): string {
  switch (status) {
    case "added":
      return "deleted";
    case "deleted":
      return "brought back";
    case "renamed":
      return `moved back to ${visible(oldPath)}`;
    case "modified":
      return "changed back";
  }
}

/** An undo reaches neither the task's record nor anything that it has delivered. */
export function taskCaveat({ status = {} }: AgentTask): string {
  if (!status.branch && !status.changes) {
    return "The task's verdict stays as it is until it runs again. The task has no diff of its own, so “All changes” loses this turn's changes too.";
  }
  if (!status.branch) return "The task's verdict and its diff stay as they are until it runs again.";

  const delivered = status.pullRequest
    ? `The branch ${status.branch} and its pull request keep`
    : `The branch ${status.branch} keeps`;
  return `Nothing is pushed. ${delivered} these changes until a retry of the task delivers again.`;
}
