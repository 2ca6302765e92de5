// What each resource's state is called and how urgent it is.

import { condition, summary, type AgentSession, type Session, type Shell, type Workspace } from "./api/resources";
import { limits } from "./limits";
import { phaseSeenAt } from "./state/phase-changes";
import { duration } from "./text";

export type Tone = "good" | "active" | "attention" | "bad" | "quiet";

export interface State {
  label: string;
  tone: Tone;
}

export const isResting = ({ status }: Workspace): boolean =>
  ["Sleeping", "Suspended", "Expired"].includes(status?.phase ?? "");

/** Whether the archive answers for a workspace that has no pod. The condition is absent where there is no archive. */
export const isArchived = (workspace: Workspace): boolean =>
  isResting(workspace) && Boolean(condition(workspace, "Archived"));

/** Why the archive's copy may be behind, if it may. */
export function archiveDoubt(workspace: Workspace): string | undefined {
  const archived = condition(workspace, "Archived");
  return archived?.status === "True" ? undefined : archived?.message;
}

export function workspaceState(workspace: Workspace): State {
  const phase = workspace.status?.phase ?? "Pending";
  if (workspace.metadata.deletionTimestamp) return { label: "Deleting", tone: "quiet" };
  if (phase === "Failed" || condition(workspace, "Stalled")?.status === "True") return { label: "Failed", tone: "bad" };
  if (isResting(workspace)) return { label: phase, tone: "quiet" };
  if (phase === "Pending") return { label: "Starting", tone: "active" };
  if (condition(workspace, "Ready")?.status === "Unknown") return { label: "Unreachable", tone: "bad" };
  return { label: phase, tone: "good" };
}

export function sessionState({ phase = "Pending", exitCode, signal }: Partial<Session>): State {
  switch (phase) {
    case "Pending":
      return { label: "Starting", tone: "active" };
    case "Running":
      return { label: phase, tone: "good" };
    case "Exited":
      return { label: `Exited ${signal ?? exitCode ?? ""}`.trim(), tone: exitCode === 0 ? "quiet" : "bad" };
    case "Lost":
    case "Failed":
      return { label: phase, tone: "bad" };
    default:
      return { label: phase, tone: "quiet" };
  }
}

export function shellState({ status = {} }: Shell): State {
  return status.phase === "Running" && status.busy ? { label: "Busy", tone: "active" } : sessionState(status);
}

export type Lane = "approval" | "stalled" | "working" | "idle";

export interface AgentState extends State {
  lane: Lane;
  /** Why it has stalled, or what it waits for. */
  cause?: string;
  /** Whether only the archive has the failed turn's message. */
  errorIsArchived?: boolean;
}

/** The stop reasons that need a look. A cancel does not, since someone chose it. */
const BAD_ENDINGS = new Map([
  ["error", "Turn failed"],
  ["timeout", "Turn failed"],
  ["budget", "Turn failed"],
  ["lost", "Turn failed"],
  ["max_tokens", "Stopped early"],
  ["max_turn_requests", "Stopped early"],
  ["refusal", "Stopped early"],
]);

const stalled = (label: string, cause: string): AgentState => ({ lane: "stalled", tone: "bad", label, cause });

/** The latest of some times, or nothing if none is known. */
function latest(...times: (string | number | undefined)[]): number | undefined {
  const known = times.flatMap((time) => (time === undefined ? [] : new Date(time).getTime()));
  return known.length > 0 ? Math.max(...known) : undefined;
}

export function agentState(agent: AgentSession, now: number): AgentState {
  const { phase = "Pending", lastProgressAt, lastStopReason = "" } = agent.status ?? {};
  const ready = condition(agent, "Ready");
  const stall = condition(agent, "Stalled");

  // While the link is down, the phase is only the last one that was heard.
  if (phase !== "Pending" && ready?.status === "Unknown") return stalled("Unreachable", summary(agent));
  if (phase === "AwaitingPermission") return { lane: "approval", tone: "attention", label: "Needs approval" };

  if (phase === "Working") {
    // A prompt makes it work before the agent has sent anything, so the last progress may be an earlier turn's.
    const silence = now - (latest(lastProgressAt, phaseSeenAt(agent)) ?? now);
    if (silence >= limits.silenceMs) return stalled("Silent", `The agent has sent nothing for ${duration(silence)}.`);
    return { lane: "working", tone: "active", label: "Working" };
  }

  // A cancelled spec.prompt counts as failed, but someone chose that, and it needs nobody's attention.
  if (lastStopReason === "cancelled" && stall?.reason === "PromptFailed") {
    return { lane: "idle", tone: "quiet", label: "Cancelled" };
  }
  if (phase === "Failed" || stall?.status === "True") return stalled("Failed", summary(agent));

  if (phase === "Pending") {
    // Ready has been false since the workspace fell asleep, so alone it would count the sleep as part of the start.
    const reconciling = condition(agent, "Reconciling");
    const conditionTimes = [ready?.lastTransitionTime, reconciling?.lastTransitionTime];
    const began = latest(agent.metadata.creationTimestamp, ...conditionTimes, phaseSeenAt(agent)) ?? now;
    if (now - began >= limits.silenceMs) return stalled("Not started", summary(agent));
    return { lane: "working", tone: "active", label: "Starting", cause: summary(agent) };
  }

  const ending = BAD_ENDINGS.get(lastStopReason);
  if (!ending) return { lane: "idle", tone: "quiet", label: phase };
  if (phase === "Idle") return stalled(ending, summary(agent));

  // With no pod the conditions speak of the workspace, and no longer of the turn.
  return { ...stalled(ending, `the last turn ended with ${lastStopReason}`), errorIsArchived: true };
}
