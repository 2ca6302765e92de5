import type { VNode } from "preact";
import { conversationOf } from "../api/client";
import type { AgentSession } from "../api/resources";
import { go, type WorkspaceRoute } from "../state/route";
import { lazy } from "../ui/lazy";
import { execRight } from "./controls";
import { promptObstacle, useWorkspaceOf } from "./source";

const Review = lazy(async () => (await import("../review/review")).Review);

/** The route of a conversation, or of its changes. */
export function viewRoute(
  route: WorkspaceRoute,
  session: AgentSession,
  changes?: { turn?: number; file?: string },
): WorkspaceRoute {
  const view = changes && "changes";
  return { ...route, agent: session.metadata.name, view, turn: changes?.turn?.toString(), file: changes?.file };
}

/** What a conversation changed. Comments on it become its next prompt. */
export function Changes({ route, session }: { route: WorkspaceRoute; session: AgentSession }): VNode {
  const turn = Number(route.turn) || undefined;
  const obstacle = promptObstacle(useWorkspaceOf(session));

  async function send(prompt: string, id: string) {
    await conversationOf(session).prompt(prompt, { id });
    go(viewRoute(route, session));
  }

  return (
    <Review
      namespace={session.metadata.namespace}
      workspace={session.spec.workspace}
      conversation={session.metadata.name}
      turn={turn}
      file={route.file}
      onSelect={(choice) => go(viewRoute(route, session, choice), { replace: choice.turn === turn })}
      onSendComments={send}
      sendRight={execRight(session)}
      sendHint="They become this conversation's next prompt."
      sendBlocked={obstacle}
    />
  );
}
