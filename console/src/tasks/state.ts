// What a task's status means to a reader: its column on the board, its label and the cause.

import { condition, type AgentTask } from "../api/resources";
import type { State } from "../status";
import { capitalized, withoutCliHint } from "../text";

export const RESTARTED_AT = "ptyard.dev/restartedAt";
const FRESH = "ptyard.dev/fresh";
const FIRST_PROMPT = "ptyard.dev/firstPrompt";

const DEFAULT_ATTEMPTS = 3;
/** A retry keeps 64 KiB of the first prompt, less a part of a character. */
const CUT_PROMPT_BYTES = 64 * 1024 - 3;

export const LANES = ["queued", "running", "waiting", "succeeded", "failed"] as const;
export type Lane = (typeof LANES)[number];

export interface TaskState extends State {
  lane: Lane;
  /** What it is doing, what it waits for, or why it ended as it did. */
  cause: string;
}

const FAILURES = new Map([
  ["VerifyFailed", "Verify failed"],
  ["AgentFailed", "Agent failed"],
  ["BudgetSpent", "Budget spent"],
  ["TimedOut", "Timed out"],
  ["PodLost", "Pod lost"],
  ["NoChanges", "No changes"],
  ["PushRejected", "Push rejected"],
  ["DeliveryFailed", "Delivery failed"],
  ["PullRequestFailed", "No pull request"],
]);

const STEPS = new Set(["Starting", "Working", "Verifying", "Delivering", "Stopping"]);

/** Reasons that last until a person acts, although the task is not `Stalled`. */
const OBSTACLES = new Set([
  "TemplateNotFound",
  "BrokerNotFound",
  "Suspended",
  "SecretMissing",
  "QuotaExceeded",
  "Unschedulable",
  "ErrImagePull",
  "CreateContainerConfigError",
  "RequestFailed",
]);

const hasFinalPhase = ({ status }: AgentTask) => ["Succeeded", "Failed", "Cancelled"].includes(status?.phase ?? "");

/** Whether a retry has been asked for that has not begun. A cancel drops it. */
export function hasPendingRetry(task: AgentTask): boolean {
  const requested = task.metadata.annotations?.[RESTARTED_AT];
  if (!requested || requested === task.status?.restartedAt) return false;

  return !(task.spec.cancel && (task.status?.phase === "Cancelled" || !hasFinalPhase(task)));
}

/** Whether a retry is about to delete the workspace that the task has now. */
export function isStartingOver(task: AgentTask): boolean {
  if (task.status?.discardedWorkspace) return true;

  const annotations = task.metadata.annotations ?? {};
  return hasPendingRetry(task) && annotations[FRESH] === annotations[RESTARTED_AT];
}

export function hasVerdict(task: AgentTask): boolean {
  return hasFinalPhase(task) && !hasPendingRetry(task);
}

/** Whether a run has left the queue and has not ended. */
export function isUnderWay(task: AgentTask): boolean {
  return !hasFinalPhase(task) && (task.status?.phase ?? "Queued") !== "Queued";
}

/** The prompt that the task began with, where a retry has replaced it. */
export function firstPrompt(task: AgentTask): string | undefined {
  const first = task.metadata.annotations?.[FIRST_PROMPT];
  return first === task.spec.prompt ? undefined : first;
}

export function isFirstPromptCut(task: AgentTask): boolean {
  return new TextEncoder().encode(firstPrompt(task)).length >= CUT_PROMPT_BYTES;
}

/** A line that says what the task is about. */
export function taskTitle(task: AgentTask): string {
  const prompt = firstPrompt(task) ?? task.spec.prompt;
  return task.spec.deliver?.title ?? /\S.{0,199}/.exec(prompt)?.[0] ?? "";
}

export function maxAttempts(task: AgentTask): number {
  return task.spec.maxAttempts ?? DEFAULT_ATTEMPTS;
}

export function taskState(task: AgentTask): TaskState {
  if (task.metadata.deletionTimestamp) {
    return { ...liveState(task), tone: "quiet", label: "Deleting" };
  }
  return liveState(task);
}

export function needsSomeone(task: AgentTask): boolean {
  return taskState(task).lane === "waiting";
}

function liveState(task: AgentTask): TaskState {
  const { phase = "Queued", reason = "Queued" } = task.status ?? {};
  const cause = capitalized(withoutCliHint(condition(task, "Ready")?.message ?? "the operator has not seen it yet"));

  if (hasVerdict(task)) return verdict(phase, reason, cause);
  if (hasFinalPhase(task)) {
    return { lane: "queued", tone: "quiet", label: "Queued", cause: "A retry is about to begin" };
  }

  if (task.spec.cancel && !task.status?.delivery) {
    const lane = phase === "Queued" ? "queued" : "running";
    return { lane, tone: "quiet", label: "Cancelling", cause: "It has been told to stop" };
  }
  if (phase === "AwaitingPermission") {
    return { lane: "waiting", tone: "attention", label: "Needs approval", cause: "A tool call waits for a decision" };
  }
  if (condition(task, "Stalled")?.status === "True" || OBSTACLES.has(reason)) {
    return { lane: "waiting", tone: "attention", label: "Blocked", cause };
  }
  if (phase === "Queued") return { lane: "queued", tone: "quiet", label: "Queued", cause };
  if (STEPS.has(reason)) return { lane: "running", tone: "active", label: reason, cause };

  // Any other reason is its workspace's or its broker's: a start before the first attempt, and trouble after it.
  if (task.status?.attempts) return { lane: "waiting", tone: "attention", label: "Interrupted", cause };
  return { lane: "running", tone: "active", label: "Starting", cause };
}

function verdict(phase: string, reason: string, cause: string): TaskState {
  if (phase === "Cancelled") return { lane: "failed", tone: "quiet", label: "Cancelled", cause };
  if (phase === "Failed") return { lane: "failed", tone: "bad", label: FAILURES.get(reason) ?? "Failed", cause };
  if (reason === "Verified") return { lane: "succeeded", tone: "good", label: "Verified", cause };

  // Nothing has shown that these are right, so they are not green.
  return { lane: "succeeded", tone: "quiet", label: reason === "NoChanges" ? "No changes" : "Unverified", cause };
}

/** When it reached its present state, as far as its status tells. */
export function stateSince(task: AgentTask): string {
  const { status, metadata } = task;
  if (hasFinalPhase(task) && hasPendingRetry(task)) {
    const requested = metadata.annotations?.[RESTARTED_AT] ?? "";
    if (/^\d{4}-\d\d-\d\dT/.test(requested) && !Number.isNaN(Date.parse(requested))) return requested;
  }
  return status?.finishedAt ?? status?.startedAt ?? status?.queuedAt ?? metadata.creationTimestamp;
}

/** Why a cancel would do nothing, if it would. */
export function cancelObstacle(task: AgentTask): string | undefined {
  if (hasVerdict(task)) return "The task has already ended.";
  if (isUnderWay(task) && task.status?.delivery) return "Its push has been granted, so it is too late to cancel.";
  return task.spec.cancel ? "The task is already being cancelled." : undefined;
}
