import type { JSX } from "preact";
import { useCallback } from "preact/hooks";
import { workspaceOf } from "../api/client";
import type { Workspace } from "../api/resources";
import { useHandle } from "../api/use-handle";
import { href, taskRoute, type WorkspaceRoute } from "../state/route";
import { isArchived } from "../status";
import { harmless, withoutCliHint } from "../text";
import { Ago } from "../ui/controls";
import { Log } from "../ui/log";
import { Command } from "./command";
import { withoutCredentials } from "./setup-failure";
import { owningTask } from "./subject";

export function Details({ route, workspace }: { route: WorkspaceRoute; workspace: Workspace }): JSX.Element {
  // A pod that is being stopped still hands its last lines to the archive.
  const isLive = Boolean(workspace.status?.bootId) || (isArchived(workspace) && Boolean(workspace.status?.pod));

  return (
    <div class="details workspace-details">
      <Overview workspace={workspace} />
      <section class="panel">
        <h2 class="bar">Conditions</h2>
        <dl>
          {workspace.status?.conditions?.map((condition) => (
            <div key={condition.type}>
              <dt>{condition.type}</dt>
              <dd>
                {condition.status} · {condition.reason} · <Ago time={condition.lastTransitionTime} />
                <p class="hint">{harmless(withoutCliHint(condition.message))}</p>
              </dd>
            </div>
          ))}
        </dl>
      </section>
      {(isLive || isArchived(workspace)) && <Logs workspace={workspace} isLive={isLive} target={route.log} />}
    </div>
  );
}

function Overview({ workspace }: { workspace: Workspace }) {
  const { metadata, spec, status = {} } = workspace;
  const task = owningTask(workspace);

  const facts = {
    Namespace: metadata.namespace,
    Created: <Ago time={metadata.creationTimestamp} />,
    Task: task && (
      <a class="text-link" href={href(taskRoute(metadata.namespace, task))}>
        {task}
      </a>
    ),
    Template: spec.template,
    Image: spec.image,
    Sources: spec.sources?.map(({ git }) => harmless(withoutCredentials(git))).join(", "),
    Pod: status.pod,
    Volume: status.volumeClaim,
    "Sleeps after": spec.idleTimeout,
    "Expires after": spec.ttl,
    "Agent process": status.agent?.phase,
    "Last termination": status.lastTermination && harmless(status.lastTermination),
    "From a terminal": <Command text={`ptyard -n ${metadata.namespace} attach ${metadata.name}`} purpose="attach" />,
  };
  const known = Object.entries(facts).filter(([, value]) => value);

  return (
    <section class="panel">
      <h2 class="bar">Overview</h2>
      <dl>
        {known.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}

function Logs({ workspace, isLive, target }: { workspace: Workspace; isLive: boolean; target?: string }) {
  const handle = useHandle(workspaceOf, workspace);
  const loadSetup = useCallback(async (signal: AbortSignal) => (await handle.setupLog({ signal })).text, [handle]);
  const loadAgent = useCallback(async (signal: AbortSignal) => (await handle.agentLog({ signal })).text, [handle]);

  return (
    <>
      <Log title="Setup log" load={loadSetup} follow={isLive} focused={target === "setup"} />
      <Log title="Agent log" load={loadAgent} follow={isLive} focused={target === "agent"} />
    </>
  );
}
