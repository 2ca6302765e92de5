import { useCallback } from "preact/hooks";
import { fields, list, NEW_CALL, subject, updateCall } from "../agent/acp";
import { toolKind } from "../agent/kinds";
import { getJson } from "../api/http";
import { sessionUrl, shortName, type AgentSession } from "../api/resources";
import { href, workspaceRoute } from "../state/route";
import { useLoad } from "../state/use-load";
import type { AgentState } from "../status";
import { compact, count, harmless } from "../text";
import { Ago, Badge } from "../ui/controls";

export function AgentCard(props: { agent: AgentSession; state: AgentState; showNamespace: boolean }) {
  const { agent, state } = props;
  const { namespace, name, creationTimestamp } = agent.metadata;
  const { turns = 0, usage, lastProgressAt, pendingPermissions: [request] = [] } = agent.status ?? {};
  return (
    <a class="card" href={href(workspaceRoute(namespace, agent.spec.workspace, { tab: "agent", agent: name }))}>
      <div class="row">
        <strong class="grow clip">{shortName(agent)}</strong>
        {request && state.lane === "approval" ? <span class="badge attention">Review</span> : <Badge state={state} />}
      </div>
      <span class="hint clip">
        {props.showNamespace && `${namespace} / `}
        {agent.spec.workspace}
      </span>
      {request && <Wish url={sessionUrl("AgentSession", agent)} id={request.id} kind={request.kind} />}
      {state.cause && <p class="cause">{harmless(state.cause)}</p>}
      <footer class="row hint">
        <span class="grow clip">
          {count(turns, "turn")}
          {usage?.totalTokens ? ` · ${compact(usage.totalTokens)}${usage.partial ? "+" : ""} tokens` : ""}
        </span>
        <Ago time={request?.since ?? lastProgressAt ?? creationTimestamp} />
      </footer>
    </a>
  );
}

/** What the agent wants to do. A resource's status has only the kind, so this asks a `log` route, which wakes nothing. */
function Wish({ url, id, kind }: { url: string; id: string; kind: string }) {
  const load = useCallback(
    async (signal: AbortSignal) => {
      const { pendingPermissions } = fields(await getJson(`${url}/log/status`, signal));
      return subject(updateCall(NEW_CALL, fields(list(pendingPermissions).find((it) => it.id === id)?.toolCall)));
    },
    [url, id],
  );
  const { verb, icon: Icon } = toolKind(kind);
  return (
    <p class="wish row">
      <Icon />
      {verb}
      <bdi class="clip mono">{useLoad(load).value}</bdi>
    </p>
  );
}
