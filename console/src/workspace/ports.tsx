// The ways into a workspace from outside the console: its ports, and SSH. Nothing here wakes it by being looked at.

import type { ListeningPort } from "@ptyard/sdk/web";
import type { JSX } from "preact";
import { useCallback, useState } from "preact/hooks";
import { workspaceOf } from "../api/client";
import type { Workspace } from "../api/resources";
import { useHandle } from "../api/use-handle";
import { useRight } from "../state/rights";
import { href, type WorkspaceRoute } from "../state/route";
import { usePolled } from "../state/use-polled";
import { isResting } from "../status";
import { harmless, messageOf } from "../text";
import { Notice } from "../ui/states";
import { Command } from "./command";
import { limits } from "./limits";
import { PreviewButton } from "./preview-button";
import { toCall, toUseSsh } from "./rights";

interface Props {
  route: WorkspaceRoute;
  workspace: Workspace;
}

export function Ports({ route, workspace }: Props): JSX.Element {
  return (
    <div class="ports" role="region" aria-label="Ports and SSH" tabIndex={0}>
      <section class="panel" aria-label="Listening ports">
        <h2 class="bar">Listening ports</h2>
        <Listeners route={route} workspace={workspace} />
      </section>
      <section class="panel" aria-label="SSH">
        <h2 class="bar">SSH</h2>
        <Ssh workspace={workspace} />
      </section>
    </div>
  );
}

function Listeners({ route, workspace }: Props) {
  const handle = useHandle(workspaceOf, workspace);
  const { allowed, reason } = useRight(toCall(workspace, "proxy"));
  const isLive = Boolean(workspace.status?.bootId) && !isResting(workspace);
  const load = useCallback((signal: AbortSignal) => handle.ports({ signal }), [handle]);
  const { value, error } = usePolled(allowed && isLive ? load : undefined, limits.portsPollMs);
  const [hasPreviews, setHasPreviews] = useState(true);

  if (reason) return <p class="hint vacant">{reason}</p>;
  if (!isLive) return <p class="hint vacant">No pod is running, so nothing listens.</p>;
  if (!value && error === undefined) return <p class="hint vacant">Loading…</p>;

  const ports = value?.ports ?? [];
  return (
    <>
      {error !== undefined && (
        <Notice tone="attention">
          {value ? "This may be out of date" : "The ports cannot be listed"}: {harmless(messageOf(error))}
        </Notice>
      )}
      {!hasPreviews && (
        <Notice tone="attention">
          Previews are not set up in this cluster. An administrator turns them on with the chart's previews.domain.
          Until then, forward the port with its command.
        </Notice>
      )}
      {value && ports.length === 0 && <p class="hint vacant">Nothing listens. A server shows here once it starts.</p>}
      <ul class="port-list">
        {ports.slice(0, limits.ports).map((listener) => (
          <li key={`${listener.port} ${listener.address}`}>
            <Listener route={route} listener={listener} />
            {listener.reachable ? (
              <>
                <Command
                  text={`ptyard -n ${route.namespace} port-forward ${route.name} ${forwardArgument(listener.port)}`}
                  purpose={`forward port ${listener.port}`}
                />
                <PreviewButton
                  workspace={workspace}
                  port={listener.port}
                  hasPreviews={hasPreviews}
                  onNotConfigured={() => setHasPreviews(false)}
                />
              </>
            ) : (
              <p class="hint">It cannot be reached. Have it listen on localhost or on all addresses.</p>
            )}
          </li>
        ))}
      </ul>
      {(value?.truncated || ports.length > limits.ports) && (
        <p class="hint vacant">More ports listen than are shown.</p>
      )}
    </>
  );
}

const FIRST_UNPRIVILEGED_PORT = 1024;

/** Only root may listen on a low port of the person's machine, so that gets any free one. */
function forwardArgument(port: number): string {
  // The number comes from the workspace, and ends up in the person's own shell.
  const number = Number(port);
  return number < FIRST_UNPRIVILEGED_PORT ? `:${number}` : String(number);
}

function Listener({ route, listener }: { route: WorkspaceRoute; listener: ListeningPort }) {
  const { port, address, process, shell } = listener;

  return (
    <div class="listener">
      <strong class="mono">{port}</strong>
      <div class="grow">
        <div class="clip">{harmless(process ?? "Another container")}</div>
        <div class="hint">
          {harmless(address)}
          {shell && (
            <>
              {" · "}
              <a class="text-link" href={href({ ...route, tab: "terminals", shell })}>
                {harmless(shell)}
              </a>
            </>
          )}
        </div>
      </div>
    </div>
  );
}

function Ssh({ workspace }: { workspace: Workspace }) {
  const { namespace, name } = workspace.metadata;
  const { allowed, reason } = useRight(toUseSsh(workspace));
  if (!allowed) return <p class="hint vacant">{reason ?? "Loading…"}</p>;

  return (
    <div class="ssh">
      <p>Your kubeconfig lets you in, so there are no keys. Connecting wakes a sleeping workspace.</p>
      <Command text={`ptyard -n ${namespace} ssh ${name}`} purpose="connect" />
      <p>
        For ssh, rsync, git and editors, run this once, and make <code>Include ptyard.conf</code> the first line of{" "}
        <code>~/.ssh/config</code>.
      </p>
      <Command text="ptyard ssh-config >~/.ssh/ptyard.conf" purpose="configure ssh" />
      <p>The workspace is then a host like any other.</p>
      <Command text={`ssh ${name}.${namespace}.ptyard`} purpose="connect with ssh" />
    </div>
  );
}
