import type { JSX } from "preact";
import { unsentWork } from "../agent/drafts";
import type { AgentSession } from "../api/resources";

/** What the person has typed for a conversation that is about to be deleted. */
export function UnsentWork({ session }: { session?: AgentSession }): JSX.Element | null {
  const work = unsentWork(session);
  return work.length > 0 ? <p>You also lose: {work.join(" ")}</p> : null;
}
