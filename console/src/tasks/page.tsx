import "../styles/task.css";

import { Bot, FileDiff, ListChecks, Lock, ScrollText, ShieldCheck, type LucideIcon } from "lucide-preact";
import type { JSX } from "preact";
import { useCell } from "../state/cell";
import { findObject } from "../state/inventory";
import { inventory } from "../state/live";
import { go, href, TASK_TABS, workspaceRoute, type TaskRoute, type TaskTab } from "../state/route";
import { Badge } from "../ui/controls";
import { lazy } from "../ui/lazy";
import { Boundary, Empty, Loading } from "../ui/states";
import { TaskActions } from "./actions";
import { sendComments } from "./changes";
import { familyOf, type Family } from "./family";
import { planFollowUp } from "./follow-up";
import { taskRight } from "./rights";
import { hasVerdict, taskState } from "./state";
import { Verdict } from "./verdict";
import { VerifyLog } from "./verify-log";

const Overview = lazy(async () => (await import("./overview")).Overview);
const ConversationView = lazy(async () => (await import("../agent/conversation-view")).ConversationView);
const Review = lazy(async () => (await import("../review/review")).Review);

const LABELS: Record<TaskTab, [string, LucideIcon]> = {
  overview: ["Overview", ScrollText],
  changes: ["Changes", FileDiff],
  conversation: ["Conversation", Bot],
  verify: ["Verify log", ShieldCheck],
};

export function TaskPage({ route }: { route: TaskRoute }): JSX.Element | null {
  const all = useCell(inventory);
  const { objects, error, forbidden } = all.AgentTask;

  if (forbidden) return <Empty icon={Lock} title="You may not list tasks here" />;
  if (!objects) return error ? null : <Loading />;

  const task = findObject(all.AgentTask, route.namespace, route.name);
  if (!task) {
    return (
      <Empty icon={ListChecks} title={`No task is named ${route.name}`}>
        <p>It may have been deleted, or this console may not be showing the namespace {route.namespace}.</p>
        <a class="button" href={href({ page: "tasks" })}>
          Go to tasks
        </a>
      </Empty>
    );
  }

  // Until these are listed, a task would seem to have lost its workspace.
  if ([all.Workspace, all.AgentSession].some((kind) => !kind.objects && !kind.error)) return <Loading />;

  const family = familyOf(task, all);
  const waiting = family.session?.status?.pendingPermissions?.length ?? 0;

  return (
    <>
      <header class="workspace-header">
        <div class="row identity">
          <h1 class="clip">{route.name}</h1>
          <Badge state={taskState(task)} />
        </div>
        <nav class="tabs" aria-label="Task">
          {TASK_TABS.map((tab) => {
            const [label, Icon] = LABELS[tab];
            return (
              <a key={tab} title={label} href={href({ ...route, tab })} aria-current={tab === route.tab && "page"}>
                <Icon />
                <span class="label">{label}</span>
                {tab === "conversation" && waiting > 0 && <span class="count attention">{waiting}</span>}
              </a>
            );
          })}
        </nav>
        <TaskActions family={family} />
      </header>
      <Verdict family={family} route={route} />
      <Boundary key={`${task.metadata.uid} ${route.tab}`}>
        {route.tab === "overview" ? (
          <Overview family={family} />
        ) : (
          <div class="panes">
            {route.tab === "changes" && <Changes family={family} route={route} />}
            {route.tab === "conversation" && <Conversation family={family} route={route} />}
            {route.tab === "verify" && <VerifyLog family={family} />}
          </div>
        )}
      </Boundary>
    </>
  );
}

function NoWorkspace({ family: { task }, icon, title }: { family: Family; icon: LucideIcon; title: string }) {
  let cause = "The task has not started yet.";
  if (hasVerdict(task)) {
    cause = task.status?.workspace
      ? "Its workspace has been deleted with the records, or you may not list it."
      : "The task never started.";
  }

  return (
    <Empty icon={icon} title={title}>
      <p>{cause}</p>
    </Empty>
  );
}

function Changes({ family, route }: { family: Family; route: TaskRoute }) {
  const { task, workspace, session } = family;
  const plan = planFollowUp(task, workspace);

  return (
    <section class="pane" aria-label="Changes">
      {workspace && session ? (
        <Review
          key={session.metadata.uid}
          namespace={route.namespace}
          workspace={workspace.metadata.name}
          conversation={session.metadata.name}
          task={route.name}
          turn={route.turn}
          file={route.file}
          onSelect={({ turn, file }) => go({ ...route, turn, file }, { replace: turn === route.turn })}
          onSendComments={(comments, id) => sendComments(task, comments, id)}
          sendRight={taskRight("patch", task)}
          sendHint={plan.blocked === undefined ? plan.hint : undefined}
          sendBlocked={plan.blocked}
        />
      ) : (
        <NoWorkspace family={family} icon={FileDiff} title="No changes to show" />
      )}
    </section>
  );
}

/** It has no composer, because nothing verifies or delivers what a plain prompt changes. */
function Conversation({ family, route }: { family: Family; route: TaskRoute }) {
  const { session } = family;
  if (!session) {
    return (
      <section class="pane" aria-label="Conversation">
        <NoWorkspace family={family} icon={Bot} title="No conversation to show" />
      </section>
    );
  }

  const { namespace, name } = session.metadata;
  return (
    <section class="pane" aria-label="Conversation">
      <ConversationView
        key={session.metadata.uid}
        session={session}
        readOnly
        changesHref={(turn) => href({ ...route, tab: "changes", turn, file: undefined })}
      />
      <p class="hint task-footnote">
        For more work that is verified and delivered, comment on the changes or retry.{" "}
        <a class="task-link" href={href(workspaceRoute(namespace, name, { tab: "agent", agent: name }))}>
          Open it in the workspace
        </a>
      </p>
    </section>
  );
}
