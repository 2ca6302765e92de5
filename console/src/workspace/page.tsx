import {
  Bot,
  Boxes,
  Cable,
  CirclePlay,
  Columns2,
  Folder,
  Info,
  Settings,
  SquareTerminal,
  type LucideIcon,
} from "lucide-preact";
import type { JSX } from "preact";
import { waitingFirst } from "../agent/waiting";
import type { Workspace } from "../api/resources";
import { useCell } from "../state/cell";
import { useDraft } from "../state/drafts";
import { findObject, membersOf } from "../state/inventory";
import { inventory } from "../state/live";
import { href, TABS, type Tab, type WorkspaceRoute } from "../state/route";
import { isResting, workspaceState } from "../status";
import { Badge } from "../ui/controls";
import { Empty, Loading } from "../ui/states";
import { Actions } from "./actions";
import { hasOwnRestingView, Panes } from "./panes";
import { RestingBanner } from "./resting";
import { draftKey } from "./settings/draft-key";
import { SetupBanner } from "./setup-banner";
import { setupFailure } from "./setup-failure";

const LABELS: Record<Tab, [string, LucideIcon]> = {
  terminals: ["Terminals", SquareTerminal],
  agent: ["Agent", Bot],
  split: ["Side by side", Columns2],
  files: ["Files", Folder],
  recordings: ["Recordings", CirclePlay],
  ports: ["Ports", Cable],
  details: ["Details", Info],
  settings: ["Settings", Settings],
};

interface Props {
  route: WorkspaceRoute;
  workspace: Workspace;
}

export function WorkspacePage({ route }: { route: WorkspaceRoute }): JSX.Element | null {
  const workspaces = useCell(inventory).Workspace;
  if (!workspaces.objects && !workspaces.forbidden) return workspaces.error ? null : <Loading />;

  const workspace = findObject(workspaces, route.namespace, route.name);
  if (!workspace) {
    return (
      <Empty icon={Boxes} title={`No workspace is named ${route.name}`}>
        <p>
          It may have been deleted, it may not be shared with you, or the console may not be showing the namespace{" "}
          {route.namespace}.
        </p>
      </Empty>
    );
  }

  const state = workspaceState(workspace);
  const failure = setupFailure(workspace);

  return (
    <>
      <header class="workspace-header">
        <div class="row identity">
          <h1 class="clip">{route.name}</h1>
          <Badge state={state} />
        </div>
        <Tabs route={route} workspace={workspace} />
        <Actions key={workspace.metadata.uid} workspace={workspace} />
      </header>
      {isResting(workspace) && !hasOwnRestingView(route.tab, workspace) && (
        <RestingBanner workspace={workspace} readsArchive={route.tab !== "settings" && route.tab !== "ports"} />
      )}
      {failure && <SetupBanner route={route} workspace={workspace} reason={failure} />}
      <Panes key={workspace.metadata.uid} route={route} workspace={workspace} />
    </>
  );
}

function Tabs({ route, workspace }: Props) {
  const waiting = waitingFirst(membersOf(workspace, useCell(inventory).AgentSession));
  const [settingsDraft] = useDraft(draftKey(workspace));

  // The badge leads to what it counts, even if another conversation was open last.
  const names = waiting.map(({ metadata }) => metadata.name);
  const agent = names.find((name) => name === route.agent) ?? names[0];

  return (
    <nav class="tabs" aria-label="Workspace">
      {TABS.map((tab) => {
        const [label, Icon] = LABELS[tab];
        const target = { ...route, tab, log: undefined };
        if (tab === "agent" && waiting.length > 0) {
          // A view of the changes would hide the request.
          Object.assign(target, { agent, view: undefined, turn: undefined, file: undefined });
        }

        return (
          <a key={tab} title={label} href={href(target)} aria-current={tab === route.tab && "page"}>
            <Icon />
            <span class="label">{label}</span>
            {tab === "agent" && waiting.length > 0 && <span class="count attention">{waiting.length}</span>}
            {tab === "settings" && settingsDraft && <span class="dot attention" role="img" aria-label="not saved" />}
          </a>
        );
      })}
    </nav>
  );
}
