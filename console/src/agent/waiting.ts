import type { AgentSession } from "../api/resources";

const since = (session: AgentSession) => session.status?.pendingPermissions?.[0]?.since ?? "";

/** The conversations that wait for an approval, starting with the one that has waited longest. */
export function waitingFirst(sessions: AgentSession[]): AgentSession[] {
  return sessions
    .filter((session) => session.status?.phase === "AwaitingPermission")
    .sort((a, b) => since(a).localeCompare(since(b)));
}
