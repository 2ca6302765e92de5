import { Bot, FileDiff, MessageSquare, Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { shortName, type AgentSession } from "../api/resources";
import { useNow } from "../state/now";
import { href, type WorkspaceRoute } from "../state/route";
import { agentState } from "../status";
import { Button } from "../ui/button";
import { Badge, IconButton } from "../ui/controls";
import { Empty } from "../ui/states";
import { TabStrip } from "../ui/tab-strip";
import { Changes, viewRoute } from "./changes";
import { ConversationView } from "./conversation-view";
import { confirmDelete, newConversation } from "./dialogs";
import { waitingFirst } from "./waiting";

interface Props {
  route: WorkspaceRoute;
  agents: AgentSession[];
}

/** The one in the route, else one that waits. It then stays, so that the page never changes under the reader. */
function useChosen(name: string | undefined, sessions: AgentSession[]): AgentSession | undefined {
  const shown = useRef<string | undefined>(undefined);
  const named = sessions.find((it) => it.metadata.name === (name ?? shown.current));
  const chosen = name ? named : (named ?? waitingFirst(sessions)[0] ?? sessions[0]);
  shown.current = chosen?.metadata.name;
  return chosen;
}

export function AgentPane({ route, agents }: Props): VNode {
  const now = useNow();
  const session = useChosen(route.agent, agents);
  const showsChanges = route.view === "changes";
  const tabs = agents.map((it) => ({
    name: shortName(it),
    href: href(viewRoute(route, it)),
    state: agentState(it, now),
    current: it === session,
  }));

  const sessions = { resource: "agentsessions", namespace: route.namespace };
  const add = { right: { ...sessions, verb: "create" }, onClick: () => newConversation(route, agents) };

  return (
    <section class="pane" aria-label="Conversation">
      <TabStrip label="Conversations" tabs={tabs} add={{ label: "New conversation", ...add }}>
        {session && (
          <>
            <Badge state={agentState(session, now)} />
            <nav class="agent-views" aria-label="View">
              <a title="Chat" href={href(viewRoute(route, session))} aria-current={!showsChanges && "page"}>
                <MessageSquare /> <span>Chat</span>
              </a>
              <a title="Changes" href={href(viewRoute(route, session, {}))} aria-current={showsChanges && "page"}>
                <FileDiff /> <span>Changes</span>
              </a>
            </nav>
            <IconButton
              icon={Trash2}
              label="Delete conversation"
              right={{ ...sessions, verb: "delete", name: session.metadata.name }}
              onClick={() => confirmDelete(route, session)}
            />
          </>
        )}
      </TabStrip>

      {!session && (
        <Empty icon={Bot} title={route.agent ? `No conversation is named ${route.agent}` : "No conversations"}>
          <p>Give the workspace's agent a task, and approve its edits and commands here.</p>
          <Button class="primary" {...add}>
            Start a conversation
          </Button>
        </Empty>
      )}
      {session && showsChanges && <Changes key={session.metadata.uid} route={route} session={session} />}
      {session && !showsChanges && (
        <ConversationView session={session} changesHref={(turn) => href(viewRoute(route, session, { turn }))} />
      )}
    </section>
  );
}
