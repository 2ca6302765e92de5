import { Bot, Trash2 } from "lucide-preact";
import { create, remove } from "../api/changes";
import { freeName, shortName, summary, type AgentSession } from "../api/resources";
import { useNow } from "../state/now";
import { go, href, type WorkspaceRoute } from "../state/route";
import { agentState } from "../status";
import { Badge, IconButton } from "../ui/controls";
import { NameField, openDialog } from "../ui/dialog";
import { Empty, Loading } from "../ui/states";
import { TabStrip } from "../ui/tab-strip";
import { Conversation } from "./conversation";

export function AgentPane({
  route,
  agents,
  archived,
}: {
  route: WorkspaceRoute;
  agents: AgentSession[];
  archived: boolean;
}) {
  const now = useNow();
  const agent = route.agent ? agents.find((it) => it.metadata.name === route.agent) : agents[0];
  const tabs = agents.map((it) => ({
    name: shortName(it),
    href: href({ ...route, agent: it.metadata.name }),
    state: agentState(it, now),
    current: it === agent,
  }));
  const add = () => newConversation(route, agents);

  return (
    <section class="pane" aria-label="Conversation">
      <TabStrip label="Conversations" tabs={tabs} add={{ label: "New conversation", onClick: add }}>
        {agent && (
          <>
            <Badge state={agentState(agent, now)} />
            <IconButton icon={Trash2} label="Delete conversation" onClick={() => confirmDelete(route, agent)} />
          </>
        )}
      </TabStrip>
      {!agent ? (
        <Empty icon={Bot} title={route.agent ? `No conversation is named ${route.agent}` : "No conversations"}>
          <p>Give the workspace's agent a task, and approve its edits and commands here.</p>
          <button class="primary" onClick={add}>
            Start a conversation
          </button>
        </Empty>
      ) : (agent.status?.phase ?? "Pending") === "Pending" ? (
        <Loading>{summary(agent)}</Loading>
      ) : (
        <Conversation key={agent.metadata.uid} agent={agent} archived={archived} />
      )}
    </section>
  );
}

function newConversation(route: WorkspaceRoute, agents: AgentSession[]) {
  openDialog({
    title: "New conversation",
    action: "Start",
    body: <NameField defaultValue={freeName("chat", agents)} />,
    async submit(field) {
      const name = `${route.name}.${field("name")}`;
      await create("AgentSession", route.namespace, name, { workspace: route.name });
      go({ ...route, agent: name });
    },
  });
}

function confirmDelete(route: WorkspaceRoute, agent: AgentSession) {
  openDialog({
    title: `Delete ${shortName(agent)}?`,
    body: <p>This ends the conversation and erases its history. Files that the agent changed stay as they are.</p>,
    action: "Delete",
    danger: true,
    submit: () => remove("AgentSession", agent).then(() => go({ ...route, agent: undefined })),
  });
}
