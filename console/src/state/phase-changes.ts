// When the page saw each conversation enter its phase, which a resource's status does not say.

import type { AgentSession } from "../api/resources";
import { findObject, type Collection } from "./inventory";

const seenAt = new WeakMap<AgentSession, number>();

export function notePhaseChanges(before: Collection<AgentSession>, after: Collection<AgentSession>, now: number): void {
  if (before === after) return;

  for (const session of after.objects ?? []) {
    const earlier = findObject(before, session.metadata.namespace, session.metadata.name);
    if (!earlier || earlier === session) continue;

    const since = earlier.status?.phase === session.status?.phase ? seenAt.get(earlier) : now;
    if (since !== undefined) seenAt.set(session, since);
  }
}

/** Nothing if the phase has been the same for as long as the page has known the conversation. */
export function phaseSeenAt(session: AgentSession): number | undefined {
  return seenAt.get(session);
}
