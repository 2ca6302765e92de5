// The page that a route names, or the reason why there is none.

import { CircleArrowUp, Layers, Lock } from "lucide-preact";
import type { JSX } from "preact";
import { Fleet } from "../fleet/fleet";
import { useCell } from "../state/cell";
import { KINDS } from "../state/inventory";
import { inventory, serverConfig, type Config } from "../state/live";
import { useAnyRight } from "../state/rights";
import { sectionOf, type Route } from "../state/route";
import { maySwitch, namespaceOutside } from "../state/scope";
import { lazy } from "../ui/lazy";
import { Empty, Loading } from "../ui/states";
import { WorkspaceList } from "../workspace/list";
import { pickNamespace } from "./namespace-picker";

const TaskBoard = lazy(async () => (await import("../tasks/board")).TaskBoard);
const TaskPage = lazy(async () => (await import("../tasks/page")).TaskPage);
const SpendingPage = lazy(async () => (await import("../spending/page")).SpendingPage);
const VolumeList = lazy(async () => (await import("../workspace/volumes")).VolumeList);
const WorkspacePage = lazy(async () => (await import("../workspace/page")).WorkspacePage);

/** These need kinds or routes that an older `ptyard ui` does not serve. */
const NEWER_SECTIONS = ["tasks", "spending", "volumes"];

export function Page({ route, config }: { route: Route; config: Config }): JSX.Element {
  const server = useCell(serverConfig) ?? config;
  const hasNoAccess = useHasNoAccess(config);

  const elsewhere = namespaceOutside(config, route);
  if (elsewhere) return maySwitch(server) ? <Loading /> : <NotServed namespace={elsewhere} config={config} />;
  if (hasNoAccess) return <NoAccess config={config} canSwitch={maySwitch(server)} />;
  if (config.version === undefined && NEWER_SECTIONS.includes(sectionOf(route))) return <NeedsUpgrade />;

  switch (route.page) {
    case "fleet":
      return <Fleet config={config} />;
    case "tasks":
      return <TaskBoard />;
    case "task":
      return <TaskPage route={route} />;
    case "workspaces":
      return <WorkspaceList config={config} />;
    case "workspace":
      return <WorkspacePage route={route} />;
    case "spending":
      return <SpendingPage />;
    case "volumes":
      return <VolumeList />;
  }
}

/** Someone who may not list is sent what is shared with them, so an empty list alone does not tell. */
function useHasNoAccess(config: Config): boolean {
  const all = useCell(inventory);
  const namespace = config.allNamespaces ? "" : config.namespace;
  const mayList = useAnyRight(KINDS.map((kind) => ({ verb: "list", resource: `${kind.toLowerCase()}s`, namespace })));

  const seesNothing = KINDS.every((kind) => all[kind].forbidden || all[kind].objects?.length === 0);
  return seesNothing && mayList.allowed === false;
}

function NoAccess({ config, canSwitch }: { config: Config; canSwitch: boolean }) {
  return (
    <Empty icon={Lock} title={`You have no access to ${config.allNamespaces ? "all namespaces" : config.namespace}`}>
      {config.allNamespaces ? (
        <p>That needs a role for the whole cluster. You may still have one in a single namespace.</p>
      ) : (
        <p>
          You have no role there and nothing there is shared with you, or the namespace does not exist. An administrator
          can give you <code>ptyard-view</code>, <code>ptyard-use</code> or <code>ptyard-manage</code>.
        </p>
      )}
      {canSwitch && (
        <button class="primary" onClick={() => pickNamespace(config)}>
          Choose a namespace
        </button>
      )}
    </Empty>
  );
}

function NotServed({ namespace, config }: { namespace: string; config: Config }) {
  return (
    <Empty icon={Layers} title={`This link leads to the namespace ${namespace}`}>
      <p>
        This console shows only {config.namespace}. Start <code>ptyard ui -n {namespace}</code>, or{" "}
        <code>ptyard ui -A</code> for all.
      </p>
    </Empty>
  );
}

function NeedsUpgrade() {
  return (
    <Empty icon={CircleArrowUp} title="This page needs a newer ptyard">
      <p>
        The program that runs <code>ptyard ui</code> is older than the cluster’s console. Upgrade it, and start it
        again.
      </p>
    </Empty>
  );
}
