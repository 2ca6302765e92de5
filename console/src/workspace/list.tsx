import { Boxes, Lock, Plus } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { shortName, summary, type AgentSession, type Shell, type Workspace } from "../api/resources";
import { limits as shared } from "../limits";
import { useCell } from "../state/cell";
import { membersOf } from "../state/inventory";
import { inventory, type Config } from "../state/live";
import { useNow } from "../state/now";
import { href, workspaceRoute, type WorkspaceRoute } from "../state/route";
import { agentState, shellState, workspaceState, type State } from "../status";
import { harmless } from "../text";
import { Button } from "../ui/button";
import { Ago, Badge, Dot, Filter, Overflow } from "../ui/controls";
import { Empty, Loading } from "../ui/states";
import { newWorkspace } from "./create";
import { limits } from "./limits";
import { toCreate } from "./rights";
import { SETUP_HEADLINES, setupFailure } from "./setup-failure";
import { tally } from "./tally";

export function WorkspaceList({ config }: { config: Config }): JSX.Element {
  const { objects, error, forbidden } = useCell(inventory).Workspace;
  const [filter, setFilter] = useState("");
  const shown = (objects ?? []).filter(({ metadata }) => `${metadata.namespace}/${metadata.name}`.includes(filter));
  const right = config.allNamespaces ? undefined : toCreate(config.namespace);

  return (
    <>
      <header class="page-header">
        <div class="grow">
          <h1>Workspaces</h1>
          {objects && <p class="hint">{tally(objects)}</p>}
        </div>
        <Filter value={filter} onChange={setFilter} />
        <Button class="primary" right={right} onClick={() => newWorkspace(config)}>
          <Plus /> New workspace
        </Button>
      </header>
      {forbidden && (
        <Empty icon={Lock} title="You may not list workspaces here">
          <p>Choose another namespace, or ask for a role or a share in this one.</p>
        </Empty>
      )}
      {!objects && !error && <Loading />}
      {objects && shown.length === 0 && (
        <Empty icon={Boxes} title={filter ? "No workspace matches" : "No workspaces yet"}>
          <p>A workspace is a pod and a volume, with terminals and an agent that outlive this page.</p>
        </Empty>
      )}
      {shown.length > 0 && (
        <div class="page-body">
          <div class="panel">
            <table class="list">
              <thead>
                <tr>
                  <th>Name</th>
                  <th>State</th>
                  <th class="wide-only">Terminals</th>
                  <th class="wide-only">Conversations</th>
                  <th class="end">Last used</th>
                </tr>
              </thead>
              <tbody>
                {shown.slice(0, shared.rows).map((workspace) => (
                  <Row key={workspace.metadata.uid} workspace={workspace} showNamespace={config.allNamespaces} />
                ))}
              </tbody>
            </table>
          </div>
          <Overflow total={shown.length} />
        </div>
      )}
    </>
  );
}

function Row({ workspace, showNamespace }: { workspace: Workspace; showNamespace: boolean }) {
  const all = useCell(inventory);
  const now = useNow();
  const { namespace, name } = workspace.metadata;
  const route = workspaceRoute(namespace, name);
  const state = workspaceState(workspace);
  const chip = (member: Shell | AgentSession, state: State, to: Partial<WorkspaceRoute>) => (
    <a key={member.metadata.uid} class="chip" href={href({ ...route, ...to })}>
      <Dot state={state} />
      <span class="clip">{shortName(member)}</span>
    </a>
  );
  const columns = [
    membersOf(workspace, all.Shell).map((it) => chip(it, shellState(it), { shell: it.metadata.name })),
    membersOf(workspace, all.AgentSession).map((it) =>
      chip(it, agentState(it, now), { tab: "agent", agent: it.metadata.name }),
    ),
  ];

  return (
    <tr>
      <td>
        <a class="name" href={href(route)}>
          {name}
        </a>
        {showNamespace && <div class="hint">{namespace}</div>}
        {(state.tone === "bad" || state.tone === "active") && <Cause workspace={workspace} route={route} />}
      </td>
      <td>
        <Badge state={state} />
      </td>
      {columns.map((chips) => (
        <td class="wide-only">
          <div class="chips">
            {chips.slice(0, limits.chips)}
            {chips.length > limits.chips && <span class="hint">+{chips.length - limits.chips}</span>}
            {chips.length === 0 && <span class="hint">–</span>}
          </div>
        </td>
      ))}
      <td class="end hint">
        <Ago time={workspace.status?.lastUsedAt} />
      </td>
    </tr>
  );
}

function Cause({ workspace, route }: { workspace: Workspace; route: WorkspaceRoute }) {
  const failure = setupFailure(workspace);
  if (!failure) return <p class="hint cause">{harmless(summary(workspace))}</p>;

  return (
    <p class="hint cause">
      {SETUP_HEADLINES[failure]}.{" "}
      <a class="text-link" href={href({ ...route, tab: "details", log: "setup" })}>
        Show the log
      </a>
    </p>
  );
}
