// Routes live in the fragment, so the server needs to know none of them and a reload keeps them.

export const TABS = ["terminals", "agent", "split", "files", "recordings", "ports", "details", "settings"] as const;
export const TASK_TABS = ["overview", "changes", "conversation", "verify"] as const;

const CHOICES = ["shell", "agent", "path", "after", "session", "readonly", "log", "view", "turn", "file"] as const;
const LIST_PAGES = ["fleet", "tasks", "workspaces", "spending", "volumes"] as const;

export type Tab = (typeof TABS)[number];
export type TaskTab = (typeof TASK_TABS)[number];
export type ListPage = (typeof LIST_PAGES)[number];

/** The choices outlive a change of tab, so each tab is found as it was left. */
export type WorkspaceRoute = { page: "workspace"; namespace: string; name: string; tab: Tab } & {
  [Choice in (typeof CHOICES)[number]]?: string;
};

export interface TaskRoute {
  page: "task";
  namespace: string;
  name: string;
  tab: TaskTab;
  turn?: number;
  file?: string;
}

export type Route = { page: ListPage } | WorkspaceRoute | TaskRoute;

/** What Kubernetes allows in a name. Names go into the paths of requests, so an address may hold no others. */
const NAME = /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/;

export function parseRoute(hash: string): Route {
  const [path = "", query] = hash.split(/\?(.*)/s);
  const [, page, namespace = "", name = "", tab] = path.split("/");
  const parameters = new URLSearchParams(query);

  if (NAME.test(namespace) && NAME.test(name)) {
    if (page === "workspaces") return parseWorkspace(workspaceRoute(namespace, name), tab, parameters);
    if (page === "tasks") return parseTask(taskRoute(namespace, name), tab, parameters);
  }
  return { page: LIST_PAGES.find((it) => it === page) ?? "fleet" };
}

function parseWorkspace(base: WorkspaceRoute, tab: string | undefined, parameters: URLSearchParams): WorkspaceRoute {
  const route = { ...base, tab: TABS.find((it) => it === tab) ?? base.tab };
  for (const choice of CHOICES) {
    const value = parameters.get(choice);
    if (value) route[choice] = value;
  }
  return route;
}

function parseTask(base: TaskRoute, tab: string | undefined, parameters: URLSearchParams): TaskRoute {
  const route = { ...base, tab: TASK_TABS.find((it) => it === tab) ?? base.tab };

  const turn = parameters.get("turn") ?? "";
  if (/^\d{1,9}$/.test(turn)) route.turn = Number(turn);

  const file = parameters.get("file");
  if (file) route.file = file;

  return route;
}

export function href(route: Route): string {
  const query = new URLSearchParams();

  if (route.page === "workspace") {
    for (const choice of CHOICES) {
      if (route[choice]) query.set(choice, route[choice]);
    }
  } else if (route.page === "task") {
    if (route.turn !== undefined) query.set("turn", String(route.turn));
    if (route.file) query.set("file", route.file);
  } else {
    return `#/${route.page}`;
  }

  const path = `#/${route.page}s/${route.namespace}/${route.name}/${route.tab}`;
  return query.size > 0 ? `${path}?${query.toString()}` : path;
}

export function workspaceRoute(namespace: string, name: string, rest?: Partial<WorkspaceRoute>): WorkspaceRoute {
  return { page: "workspace", namespace, name, tab: "terminals", ...rest };
}

export function taskRoute(namespace: string, name: string, rest?: Partial<TaskRoute>): TaskRoute {
  return { page: "task", namespace, name, tab: "overview", ...rest };
}

/** The list that a route belongs to. */
export function sectionOf(route: Route): ListPage {
  if (route.page === "workspace") return "workspaces";
  if (route.page === "task") return "tasks";
  return route.page;
}

/** With `replace`, Back skips the place that is left. */
export function go(route: Route, options: { replace?: boolean } = {}): void {
  if (options.replace) location.replace(href(route));
  else location.hash = href(route);
}
