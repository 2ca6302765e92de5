// These read a conversation's `log` routes, which wake nothing.

import type { Attempt } from "@ptyard/sdk/web";
import type { JSX } from "preact";
import { useCallback } from "preact/hooks";
import { conversationOf } from "../api/client";
import { hasCode } from "../api/errors";
import type { AgentSession, Workspace } from "../api/resources";
import { useHandle } from "../api/use-handle";
import { href, taskRoute } from "../state/route";
import { usePolled } from "../state/use-polled";
import { count, harmless, messageOf } from "../text";
import { Notice } from "../ui/states";
import { countDenials, isUnchecked, lastRunTurns, laterChanges } from "./caveats";
import type { Family } from "./family";
import { limits } from "./limits";
import { hasVerdict } from "./state";

interface Props {
  workspace: Workspace;
  session: AgentSession;
  turns: string[];
}

/** What a reader should know before they trust the verdict. */
export function VerdictNotices({ family, attempts }: { family: Family; attempts: Attempt[] }): JSX.Element | null {
  const { task, workspace, session } = family;
  const turns = lastRunTurns(attempts);
  if (!hasVerdict(task)) return null;

  return (
    <>
      {isUnchecked(task) && (
        <Notice tone="attention">
          Nothing checked this result, since the task has no verify. The agent ended its turn, and may not have finished
          the work.
        </Notice>
      )}
      {workspace && session && turns.length > 0 && (
        <>
          <Denied workspace={workspace} session={session} turns={turns} />
          <ChangedSince workspace={workspace} session={session} turns={turns} />
        </>
      )}
    </>
  );
}

function Denied({ workspace, session, turns }: Props) {
  const { namespace, name } = session.metadata;
  const conversation = useHandle(conversationOf, session);
  const ids = turns.join(" ");

  const load = useCallback(
    (signal: AbortSignal) => countDenials((after) => conversation.historyPage({ after, signal }), ids.split(" ")),
    [conversation, ids],
  );
  const { value, error } = usePolled(load, undefined, {
    version: workspace.status?.phase,
    retryMs: limits.recordsRefreshMs,
  });

  if (!value) return <Unread error={error} question="a request was denied" />;
  if (value.count === 0 && value.isComplete) return null;

  const requests = `${value.isComplete ? "" : "at least "}${count(value.count, "request")}`;
  return (
    <Notice tone="attention">
      {value.count > 0
        ? `The agent was denied ${requests} in its last run, so it may have left work undone. `
        : "The conversation is too long to tell here whether a request was denied. "}
      <a class="task-link" href={href(taskRoute(namespace, name, { tab: "conversation" }))}>
        See the conversation
      </a>
    </Notice>
  );
}

function ChangedSince({ workspace, session, turns }: Props) {
  const { namespace, name } = session.metadata;
  const phase = workspace.status?.phase;
  const conversation = useHandle(conversationOf, session);

  const load = useCallback((signal: AbortSignal) => conversation.checkpoints({ signal }), [conversation]);
  const { value, error } = usePolled(load, phase === "Running" ? limits.recordsRefreshMs : undefined, {
    version: phase,
    retryMs: limits.recordsRefreshMs,
  });
  if (!value) return <Unread error={error} question="files have changed since the verdict" />;

  const latest = laterChanges(value.turns, turns).at(-1);
  if (!latest) return null;

  return (
    <Notice tone="attention">
      Files {latest.changes ? "have" : "may have"} changed since the verdict, most recently by{" "}
      <a class="task-link" href={href(taskRoute(namespace, name, { tab: "changes", turn: latest.number }))}>
        {latest.undoes ? `the undo of turn ${latest.undoes}` : `turn ${latest.number}`}
      </a>
      . That has been neither verified nor delivered.
    </Notice>
  );
}

/** A role that may not read a record is no fault. */
function Unread({ error, question }: { error: unknown; question: string }) {
  if (error === undefined || hasCode(error, 403)) return null;

  return (
    <Notice tone="attention">
      It is not known whether {question}: {harmless(messageOf(error))}
    </Notice>
  );
}
