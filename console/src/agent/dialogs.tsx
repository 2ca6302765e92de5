import { clientFor, conversationOf } from "../api/client";
import { freeName, shortName, type AgentSession } from "../api/resources";
import { inventory } from "../state/live";
import { findObject } from "../state/inventory";
import { go, type WorkspaceRoute } from "../state/route";
import { count } from "../text";
import { NameField, openDialog } from "../ui/dialog";
import { discardDrafts, unsentWork } from "./drafts";

const choose = (route: WorkspaceRoute, agent?: string) =>
  go({ ...route, agent, view: undefined, turn: undefined, file: undefined });

export function newConversation(route: WorkspaceRoute, sessions: AgentSession[]): void {
  openDialog({
    title: "New conversation",
    action: "Start",
    body: <NameField defaultValue={freeName("chat", sessions)} />,
    async submit(field) {
      const conversation = clientFor(route.namespace).workspace(route.name).conversation(field("name"));
      await conversation.create({ exclusive: true });
      choose(route, conversation.name);
    },
  });
}

export function confirmDelete(route: WorkspaceRoute, session: AgentSession): void {
  const { phase, turns } = session.status ?? {};
  const isWorking = phase === "Working" || phase === "AwaitingPermission";
  const task = findObject(inventory.value.AgentTask, route.namespace, session.metadata.name);

  openDialog({
    title: `Delete ${shortName(session)}?`,
    body: (
      <>
        <p>These go for good, also from the archive:</p>
        <ul class="conversation-losses">
          <li>Its history{turns ? ` of ${count(turns, "turn")}` : ""}, with the output of its commands.</li>
          <li>Its checkpoints, so its changes can no longer be reviewed or undone.</li>
          {isWorking && <li>The running turn with its commands, and any queued prompts.</li>}
          {unsentWork(session).map((loss) => (
            <li>{loss}</li>
          ))}
        </ul>
        {task && <p>It belongs to the task {task.metadata.name}, which loses this history too.</p>}
        <p>
          The workspace's files stay as they are, with all that the agent changed. So does the agent's own copy of the
          conversation, in the home directory.
        </p>
      </>
    ),
    action: "Delete",
    danger: true,
    async submit() {
      await conversationOf(session).delete();
      discardDrafts(session);
      choose(route);
    },
  });
}
