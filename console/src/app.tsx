import { KeyRound, Unplug } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { lockedOut } from "./api/token";
import { Fleet } from "./fleet/fleet";
import { Sidebar } from "./sidebar";
import { useCell, type Cell } from "./state/cell";
import { config, connection, inventory } from "./state/live";
import type { Route } from "./state/route";
import { Dialogs } from "./ui/dialog";
import { Boundary, Empty, Loading, Notice } from "./ui/states";
import { Toasts } from "./ui/toasts";
import { WorkspaceList } from "./workspace/list";
import { WorkspacePage } from "./workspace/page";

export function App(props: { route: Cell<Route> }) {
  const route = useCell(props.route);
  const locked = useCell(lockedOut);
  const settings = useCell(config);
  const down = useCell(connection) === "down";
  const all = useCell(inventory);

  const waiting = all.AgentSession.objects?.filter((it) => it.status?.phase === "AwaitingPermission").length ?? 0;
  const place = route.page === "workspace" ? route.name : route.page === "fleet" ? "Fleet" : "Workspaces";
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${place} · ptyard`;
  }, [waiting, place]);

  if (locked) {
    return (
      <Empty icon={KeyRound} title="Open the link that ptyard ui printed">
        <p>
          The link holds a token that is new each time <code>ptyard ui</code> starts. This browser has none, or an old
          one.
        </p>
      </Empty>
    );
  }
  if (!settings) return down ? <Empty icon={Unplug} title="No answer from ptyard ui" /> : <Loading />;

  return (
    <div class="app">
      <Sidebar route={route} config={settings} waiting={waiting} />
      <main tabIndex={-1}>
        {down && <Notice tone="attention">No answer from ptyard ui, so this may be out of date. Trying again…</Notice>}
        {(["Workspace", "Shell", "AgentSession"] as const).map(
          (kind) => all[kind].error && <Notice key={kind}>{`Cannot follow ${kind}s: ${all[kind].error}`}</Notice>,
        )}
        <Boundary key={route.page === "workspace" ? `${route.namespace}/${route.name}` : route.page}>
          {route.page === "fleet" && <Fleet config={settings} />}
          {route.page === "workspaces" && <WorkspaceList config={settings} />}
          {route.page === "workspace" && <WorkspacePage route={route} />}
        </Boundary>
        <Toasts />
      </main>
      <Dialogs />
    </div>
  );
}
