import type { JSX } from "preact";
import { useCallback, useMemo } from "preact/hooks";
import { NEW_CALL, subject, updateCall } from "../agent/acp";
import { fields } from "../agent/json";
import { toolKind } from "../agent/kinds";
import { conversationOf } from "../api/client";
import { shortName, type AgentSession } from "../api/resources";
import { useHandle } from "../api/use-handle";
import { limits } from "../limits";
import { href, workspaceRoute } from "../state/route";
import { useLoad } from "../state/use-load";
import { compact, count, cut, harmless } from "../text";
import { Ago, Badge } from "../ui/controls";
import type { Member } from "./lanes";

const OWN_COUNT = "The agent's own count. A broker sees every call, so Tasks and Spending may show more.";

type Props = Member & { showNamespace: boolean };

/** Of the fleet's hundreds of cards, a change redraws only its own. */
export function AgentCard({ agent, state, showNamespace }: Props): JSX.Element {
  const { lane, tone, label, cause, errorIsArchived } = state;

  return useMemo(
    () => <Card agent={agent} state={{ lane, tone, label, cause, errorIsArchived }} showNamespace={showNamespace} />,
    [agent, lane, tone, label, cause, errorIsArchived, showNamespace],
  );
}

function Card({ agent, state, showNamespace }: Props) {
  const { namespace, name, creationTimestamp } = agent.metadata;
  const { turns = 0, usage, lastProgressAt, pendingPermissions } = agent.status ?? {};
  const request = pendingPermissions?.[0];

  return (
    <a class="card" href={href(workspaceRoute(namespace, agent.spec.workspace, { tab: "agent", agent: name }))}>
      <div class="row">
        <strong class="grow clip">{shortName(agent)}</strong>
        {request && state.lane === "approval" ? <span class="badge attention">Review</span> : <Badge state={state} />}
      </div>
      <span class="hint clip">
        {showNamespace && `${namespace} / `}
        {agent.spec.workspace}
      </span>
      {request && <Request agent={agent} id={request.id} kind={request.kind} />}
      {state.cause && (
        <p class="cause">
          {harmless(state.cause)}
          {state.errorIsArchived && <ArchivedError agent={agent} />}
        </p>
      )}
      <footer class="row hint">
        <span class="grow clip" title={usage && OWN_COUNT}>
          {count(turns, "turn")}
          {usage?.totalTokens ? ` · reports ${compact(usage.totalTokens)}${usage.partial ? "+" : ""} tokens` : ""}
        </span>
        <Ago time={request?.since ?? lastProgressAt ?? creationTimestamp} />
      </footer>
    </a>
  );
}

/** What the agent wants to do. A resource's status has only the kind, so this asks a `log` route, which wakes nothing. */
function Request({ agent, id, kind }: { agent: AgentSession; id: string; kind: string }) {
  const conversation = useHandle(conversationOf, agent);
  const load = useCallback(
    async (signal: AbortSignal) => {
      const { pendingPermissions } = await conversation.status({ signal });
      const toolCall = pendingPermissions?.find((it) => it.id === id)?.toolCall;
      return subject(updateCall(NEW_CALL, fields(toolCall)));
    },
    [conversation, id],
  );
  const { value } = useLoad(load);
  const { verb, icon: Icon } = toolKind(kind);

  return (
    <p class="wish row">
      <Icon />
      {verb}
      <bdi class="clip mono">{value}</bdi>
    </p>
  );
}

/** With no archive the card still says how the turn ended, so a failure to read this needs no notice. */
function ArchivedError({ agent }: { agent: AgentSession }) {
  const conversation = useHandle(conversationOf, agent);
  const { value } = useLoad(useCallback((signal) => conversation.status({ signal }), [conversation]));

  return value?.lastError ? <>: {harmless(cut(value.lastError, limits.labelChars))}</> : null;
}
