import { Bot, Boxes, CirclePlay, Columns2, Folder, Info, SquareTerminal, type LucideIcon } from "lucide-preact";
import { AgentPane } from "../agent/pane";
import { summary, type Workspace } from "../api/resources";
import { FilePane } from "../files/pane";
import { RecordingPane } from "../recordings/pane";
import { useCell } from "../state/cell";
import { membersOf } from "../state/inventory";
import { inventory } from "../state/live";
import { href, TABS, type Tab, type WorkspaceRoute } from "../state/route";
import { isArchived, isResting, workspaceState } from "../status";
import { TerminalPane } from "../terminal/pane";
import { Badge } from "../ui/controls";
import { Boundary, Empty, Failure, Loading, Notice } from "../ui/states";
import { Details } from "./details";
import { Actions, ArchiveBanner, Resting } from "./lifecycle";

const LABELS: Record<Tab, [string, LucideIcon]> = {
  terminals: ["Terminals", SquareTerminal],
  agent: ["Agent", Bot],
  split: ["Side by side", Columns2],
  files: ["Files", Folder],
  recordings: ["Recordings", CirclePlay],
  ports: ["Ports", Info],
  details: ["Details", Info],
  settings: ["Settings", Info],
};

export function WorkspacePage({ route }: { route: WorkspaceRoute }) {
  const all = useCell(inventory);
  const { objects, error } = all.Workspace;
  if (!objects) return error ? null : <Loading />;
  const workspace = objects.find(
    ({ metadata }) => metadata.name === route.name && metadata.namespace === route.namespace,
  );
  if (!workspace) {
    return (
      <Empty icon={Boxes} title={`No workspace is named ${route.name}`}>
        <p>
          It may have been deleted, it may not be shared with you, or ptyard ui may not be watching the namespace{" "}
          {route.namespace}.
        </p>
      </Empty>
    );
  }
  const waiting = membersOf(workspace, all.AgentSession).filter(
    (it) => it.status?.phase === "AwaitingPermission",
  ).length;

  return (
    <>
      <header class="workspace-header">
        <div class="row identity">
          <h1 class="clip">{route.name}</h1>
          <Badge state={workspaceState(workspace)} />
        </div>
        <nav class="tabs" aria-label="Workspace">
          {TABS.map((tab) => {
            const [label, Icon] = LABELS[tab];
            return (
              <a key={tab} title={label} href={href({ ...route, tab })} aria-current={tab === route.tab && "page"}>
                <Icon />
                <span class="label">{label}</span>
                {tab === "agent" && waiting > 0 && <span class="count attention">{waiting}</span>}
              </a>
            );
          })}
        </nav>
        <Actions workspace={workspace} />
      </header>
      {isArchived(workspace) && route.tab !== "files" && <ArchiveBanner workspace={workspace} />}
      <div class="panes">
        <Boundary key={`${workspace.metadata.uid} ${route.tab} ${isArchived(workspace)}`}>
          <Content route={route} workspace={workspace} />
        </Boundary>
      </div>
      {workspace.status?.bootId && ["bad", "active"].includes(workspaceState(workspace).tone) && (
        <Notice tone={workspaceState(workspace).tone}>{summary(workspace)}</Notice>
      )}
    </>
  );
}

function Content({ route, workspace }: { route: WorkspaceRoute; workspace: Workspace }) {
  const all = useCell(inventory);
  if (route.tab === "details") return <Details workspace={workspace} />;
  const archived = isArchived(workspace);
  if (isResting(workspace) && (!archived || route.tab === "files")) return <Resting workspace={workspace} />;
  // A sidecar that has reported serves terminals and files even while the setup runs or fails.
  if (!archived && !workspace.status?.bootId) {
    return (
      <div class="pane">
        {workspaceState(workspace).tone === "bad" ? (
          <Failure title="This workspace cannot start" message={summary(workspace)} />
        ) : (
          <Loading>{summary(workspace)}</Loading>
        )}
      </div>
    );
  }
  if ([all.Shell, all.AgentSession].some(({ objects, error }) => !objects && !error)) return <Loading />;

  const shells = membersOf(workspace, all.Shell);
  if (route.tab === "files") return <FilePane route={route} workspace={workspace} />;
  if (route.tab === "recordings") return <RecordingPane route={route} shells={shells} />;
  return (
    <>
      {route.tab !== "agent" && <TerminalPane route={route} shells={shells} archived={archived} />}
      {route.tab !== "terminals" && (
        <AgentPane route={route} agents={membersOf(workspace, all.AgentSession)} archived={archived} />
      )}
    </>
  );
}
