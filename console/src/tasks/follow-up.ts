// How review comments reach a task's agent. Only a retry is verified and delivered, and a retry sends `spec.prompt`.
// That field holds one text, so comments must not replace a prompt that the agent has not been sent yet.

import { condition, type AgentTask, type Workspace } from "../api/resources";
import { firstPrompt, hasPendingRetry, hasVerdict, isStartingOver, isUnderWay, RESTARTED_AT } from "./state";

export type FollowUp =
  | { blocked: string }
  | {
      blocked?: undefined;
      /** What sending will do. */
      hint: string;
      /** What the next prompt holds before the comments. */
      preamble?: string;
    };

/** Whether a retry would get a new workspace, even if it is not a fresh one. */
export function hasLostWorkspace(task: AgentTask, workspace: Workspace | undefined): boolean {
  if (!task.status?.workspace) return false;
  return !workspace || workspace.status?.phase === "Expired";
}

/** A changed budget reaches the workspace only when the next run starts, so until then its condition is out of date. */
export function hasSpentBudget(task: AgentTask, workspace: Workspace | undefined): boolean {
  if (!workspace || condition(workspace, "WithinBudget")?.reason !== "BudgetSpent") return false;

  const wanted = task.spec.budget;
  const applied = workspace.spec.budget;
  return wanted?.cost === applied?.cost && wanted?.tokens === applied?.tokens;
}

/** Whether `spec.prompt` is for a run that has not sent it. After a verdict, that run was cancelled or never got that far. */
export function hasUnsentPrompt(task: AgentTask): boolean {
  return hasPendingRetry(task) || !task.status?.attempts;
}

/**
 * A cancel drops a retry that waits, and status keeps no trace of that. So after a cancel, a retry's prompt has either
 * never run or been cut short.
 */
export function hasCancelledPrompt(task: AgentTask): boolean {
  return hasVerdict(task) && task.status?.phase === "Cancelled" && firstPrompt(task) !== undefined;
}

/** All that the agent has been asked, for a conversation that starts from nothing. */
export function wholePrompt(task: AgentTask): string {
  const first = firstPrompt(task);
  const latest = task.spec.prompt;
  return !first || latest.startsWith(first) ? latest : `${first}\n\n${latest}`;
}

/** The paragraph with which a review's comments on lines begin. */
const LINE_COMMENTS = "Please address these review comments on your changes.";

export const hasLineComments = (prompt: string): boolean => prompt.includes(LINE_COMMENTS);

/** For another task, in which the lines that a review has quoted do not exist. */
export function promptForCopy(task: AgentTask): string {
  const whole = wholePrompt(task);
  const start = whole.indexOf(LINE_COMMENTS, (firstPrompt(task) ?? whole).length);
  return start < 0 ? whole : whole.slice(0, start).trimEnd();
}

export function planFollowUp(task: AgentTask, workspace: Workspace | undefined): FollowUp {
  const checks = task.spec.verify ? "verified" : "not verified, since the task has no check";
  const outcome = task.spec.deliver ? `${checks}, and pushed to ${task.spec.deliver.branch}` : checks;

  if (isStartingOver(task)) return { blocked: "A fresh retry was asked for, so the next run discards these changes." };
  if (task.spec.cancel && !hasVerdict(task)) return { blocked: "The task is being cancelled. Send once it has ended." };
  if (isUnderWay(task) && !task.status?.attempts) {
    return { blocked: "A run is starting. Send once the agent is at work." };
  }

  if (hasLostWorkspace(task, workspace)) {
    if (!task.status?.branch) {
      return { blocked: "The workspace is gone and nothing was pushed, so these changes no longer exist." };
    }
    return {
      hint: `Starts a run from ${task.status.branch} in a new workspace, with the task's prompt. The earlier conversation and records are deleted.`,
      preamble: wholePrompt(task),
    };
  }

  if (hasSpentBudget(task, workspace))
    return { blocked: "The task's budget is spent. Retry it with a higher one first." };

  if (hasUnsentPrompt(task)) {
    return { hint: `Joins the prompt that has not run yet. The result is ${outcome}.`, preamble: task.spec.prompt };
  }
  if (hasCancelledPrompt(task)) {
    return {
      hint: `Starts a new run, with the prompt that was cancelled too. The result is ${outcome}.`,
      preamble: task.spec.prompt,
    };
  }
  if (isUnderWay(task)) return { hint: `Runs once the present run has ended. The result is ${outcome}.` };
  return { hint: `Starts a new run. The result is ${outcome}.` };
}

/**
 * Whether these comments are the task's prompt already, as when the answer to an earlier send was lost. Once the agent
 * has had them, the same words may be meant again, so they count only if that send is known to be in doubt.
 */
export function hasArrived(task: AgentTask, comments: string, isSendInDoubt: boolean): boolean {
  if (task.spec.cancel || !endsWithComments(task.spec.prompt, comments)) return false;
  return isSendInDoubt || (!hasVerdict(task) && hasUnsentPrompt(task));
}

/** What to remember of a send until it is answered: its id, and the last retry that the task had before it. */
export function markerOf(task: AgentTask, id: string): string {
  return `${id} ${task.metadata.annotations?.[RESTARTED_AT] ?? ""}`;
}

/** Whether an unanswered send of this id may have arrived. It has not if the task has had no retry since. */
export function isInDoubt(task: AgentTask, id: string, marker: string): boolean {
  return marker.startsWith(`${id} `) && marker !== markerOf(task, id);
}

export function joinComments(preamble: string | undefined, comments: string): string {
  if (!preamble) return comments;
  return endsWithComments(preamble, comments) ? preamble : `${preamble}\n\n${comments}`;
}

const endsWithComments = (prompt: string, comments: string) => `\n\n${prompt}`.endsWith(`\n\n${comments}`);
