import {
  Boxes,
  ChartColumn,
  HardDrive,
  ListChecks,
  Menu,
  Moon,
  Plus,
  Radar,
  Sun,
  type LucideIcon,
} from "lucide-preact";
import { Fragment, type JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Workspace } from "../api/resources";
import { useCell } from "../state/cell";
import { connection, inventory, type Config, type Connection } from "../state/live";
import { href, workspaceRoute, type ListPage, type Route } from "../state/route";
import { theme, toggleTheme } from "../state/theme";
import { workspaceState, type State } from "../status";
import { needsSomeone } from "../tasks/state";
import { Dot, IconButton } from "../ui/controls";
import { focusMain } from "../ui/focus";
import { newWorkspace } from "../workspace/create";
import { Account } from "./account";
import { limits } from "./limits";
import { NamespacePicker } from "./namespace-picker";

export const TITLES: Record<ListPage, string> = {
  tasks: "Tasks",
  fleet: "Fleet",
  workspaces: "Workspaces",
  spending: "Spending",
  volumes: "Volumes",
};

const CONNECTION_STATES: Record<Connection, State> = {
  connecting: { label: "Connecting…", tone: "quiet" },
  live: { label: "Connected", tone: "good" },
  unreachable: { label: "Cluster unreachable", tone: "attention" },
  down: { label: "Not connected", tone: "attention" },
};

interface Props {
  route: Route;
  config: Config;
  /** The conversations that need an approval. */
  waiting: number;
}

export function Sidebar({ route, config, waiting }: Props): JSX.Element {
  const { Workspace: workspaces, AgentTask: tasks } = useCell(inventory);
  const state = CONNECTION_STATES[useCell(connection)];
  const dark = useCell(theme) === "dark";
  const waitingTasks = useMemo(() => tasks.objects?.filter(needsSomeone).length ?? 0, [tasks.objects]);

  // Only a narrow window has a menu to open.
  const [open, setOpen] = useState(false);
  useEffect(() => setOpen(false), [route, config]);

  function closeOnLink({ target }: MouseEvent) {
    if (!open || !(target as Element).closest("a")) return;
    setOpen(false);
    focusMain();
  }

  const link = (page: ListPage, Icon: LucideIcon, badge?: JSX.Element | false) => (
    <a
      href={href({ page })}
      aria-current={(route.page === page || (page === "tasks" && route.page === "task")) && "page"}
    >
      <Icon />
      <span class="grow">{TITLES[page]}</span>
      {badge}
    </a>
  );

  return (
    <aside class="sidebar" data-open={open}>
      <div class="brand">
        <img src="/icon.svg" alt="" width={24} height={24} />
        <span class="grow">ptyard</span>
        <IconButton icon={dark ? Sun : Moon} label={`Use the ${dark ? "light" : "dark"} theme`} onClick={toggleTheme} />
        <span class="narrow-only menu-button" data-attention={waiting + waitingTasks > 0}>
          <IconButton icon={Menu} label="Menu" expanded={open} onClick={() => setOpen(!open)} />
        </span>
      </div>
      <NamespacePicker config={config} />
      <nav aria-label="Main" onClick={closeOnLink}>
        {link("tasks", ListChecks, <Waiting number={waitingTasks} />)}
        {link("fleet", Radar, <Waiting number={waiting} />)}
        {link("workspaces", Boxes, workspaces.objects && <span class="count">{workspaces.objects.length}</span>)}
        {link("spending", ChartColumn)}
        {link("volumes", HardDrive)}
        <Shortcuts route={route} config={config} workspaces={workspaces.objects ?? []} />
      </nav>
      {config.user && <Account user={config.user} />}
      <footer>
        <span class={`dot ${state.tone}`} />
        <span class="grow" role="status" aria-label="Connection">
          {state.label}
        </span>
        <a href="/licenses.txt" target="_blank">
          Licences
        </a>
      </footer>
    </aside>
  );
}

function Waiting({ number }: { number: number }) {
  if (number === 0) return null;

  return (
    <span class="count attention" title="Waiting for someone">
      {number}
      <span class="visually-hidden"> waiting</span>
    </span>
  );
}

const belongsToTask = ({ metadata }: Workspace) => metadata.ownerReferences?.some((it) => it.kind === "AgentTask");

/** Tasks' workspaces are left out, since a night's tasks would bury those that people work in. */
function Shortcuts({ route, config, workspaces }: { route: Route; config: Config; workspaces: Workspace[] }) {
  const isCurrent = ({ metadata }: Workspace) =>
    route.page === "workspace" && route.name === metadata.name && route.namespace === metadata.namespace;

  const own = workspaces.filter((it) => !belongsToTask(it) || isCurrent(it));
  const shown = own.filter((it, index) => index < limits.sidebarWorkspaces || isCurrent(it));
  // The form for all namespaces asks for one, and checks the right there.
  const right = config.allNamespaces
    ? undefined
    : { verb: "create", resource: "workspaces", namespace: config.namespace };

  return (
    <>
      <div class="nav-heading">
        <span class="grow">Open a workspace</span>
        <IconButton icon={Plus} label="Add a workspace" right={right} onClick={() => newWorkspace(config)} />
      </div>
      {shown.map((workspace, index) => {
        const { namespace, name, uid } = workspace.metadata;
        const startsNamespace = config.allNamespaces && namespace !== shown[index - 1]?.metadata.namespace;
        return (
          <Fragment key={uid}>
            {startsNamespace && <h2 class="clip">{namespace}</h2>}
            <a href={href(workspaceRoute(namespace, name))} aria-current={isCurrent(workspace) && "page"}>
              <Dot state={workspaceState(workspace)} />
              <span class="grow clip">{name}</span>
            </a>
          </Fragment>
        );
      })}
      {own.length > shown.length && <a href={href({ page: "workspaces" })}>{own.length - shown.length} more…</a>}
    </>
  );
}
