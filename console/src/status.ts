// What each resource's state is called and how urgent it is.

import { condition, summary, type AgentSession, type Session, type Shell, type Workspace } from "./api/resources";
import { limits } from "./limits";
import { duration } from "./text";

export type Tone = "good" | "active" | "attention" | "bad" | "quiet";

export interface State {
  label: string;
  tone: Tone;
}

export const isResting = ({ status }: Workspace) => ["Sleeping", "Suspended", "Expired"].includes(status?.phase ?? "");

/** Whether the archive answers for a workspace that has no pod. The condition is absent where there is no archive. */
export const isArchived = (workspace: Workspace) => isResting(workspace) && Boolean(condition(workspace, "Archived"));

/** Why the archive's copy may be behind, if it may. */
export function archiveDoubt(workspace: Workspace): string | undefined {
  const archived = condition(workspace, "Archived");
  return archived?.status === "True" ? undefined : archived?.message;
}

export function workspaceState(workspace: Workspace): State {
  const phase = workspace.status?.phase ?? "Pending";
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
}

export function agentState(agent: AgentSession, now: number): AgentState {
  const { phase = "Pending", lastProgressAt, lastStopReason = "" } = agent.status ?? {};
  const stalled = (label: string, cause = summary(agent)): AgentState => ({
    lane: "stalled",
    tone: "bad",
    label,
    cause,
  });

  // While the link is down, the phase is only the last one that was heard.
  if (phase !== "Pending" && condition(agent, "Ready")?.status === "Unknown") return stalled("Unreachable");
  if (phase === "AwaitingPermission") return { lane: "approval", tone: "attention", label: "Needs approval" };
  if (phase === "Working") {
    const silence = lastProgressAt ? now - Date.parse(lastProgressAt) : 0;
    if (silence >= limits.silenceMs) return stalled("Silent", `The agent has sent nothing for ${duration(silence)}.`);
    return { lane: "working", tone: "active", label: "Working" };
  }
  // A cancelled spec.prompt counts as failed, but someone chose that, and it needs nobody's attention.
  if (lastStopReason === "cancelled" && condition(agent, "Stalled")?.reason === "PromptFailed") {
    return { lane: "idle", tone: "quiet", label: "Cancelled" };
  }
  if (phase === "Failed" || condition(agent, "Stalled")?.status === "True") return stalled("Failed");
  if (phase === "Pending") {
    const waited = now - Date.parse(condition(agent, "Ready")?.lastTransitionTime ?? agent.metadata.creationTimestamp);
    if (waited >= limits.silenceMs) return stalled("Not started");
    return { lane: "working", tone: "active", label: "Starting", cause: summary(agent) };
  }
  if (phase === "Idle" && ["error", "timeout", "budget", "lost"].includes(lastStopReason))
    return stalled("Turn failed");
  return { lane: "idle", tone: "quiet", label: phase };
}
