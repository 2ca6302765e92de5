import type { JSX } from "preact";
import { unsentWork } from "../agent/drafts";
import type { AgentSession } from "../api/resources";

/** What the person has typed for a conversation that is about to be deleted. */
export function UnsentWork({ session }: { session?: AgentSession }): JSX.Element | null {
  const work = unsentWork(session);
  if (work.length === 0) return null;

  return (
    <div class="task-losses">
      <p>You also lose:</p>
      <ul>
        {work.map((loss) => (
          <li key={loss}>{loss}</li>
        ))}
      </ul>
    </div>
  );
}
