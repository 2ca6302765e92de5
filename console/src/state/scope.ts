// Which namespaces the page shows.

import type { Route } from "./route";

export interface Scope {
  /** With `allNamespaces`, where new objects go by default. */
  namespace: string;
  allNamespaces: boolean;
}

export interface Config extends Scope {
  /** Absent where `ptyard ui` is older than this page. */
  version?: string;
  /** Who is signed in to a hosted console. */
  user?: { name: string; id: string };
}

/** Stands for all namespaces where one could be named. */
export const ALL = "*";

export const NAMESPACE_PATTERN = "[a-z0-9]([a-z0-9\\-]{0,61}[a-z0-9])?";

const isNamespace = (text: string) => new RegExp(`^${NAMESPACE_PATTERN}$`).test(text);

/** `ptyard ui` without -A serves one namespace, and an older one ignores the page's choice. */
export function maySwitch(server: Config): boolean {
  return server.user !== undefined || (server.allNamespaces && server.version !== undefined);
}

/** The server's settings with the person's choice, which is a namespace or `ALL`. */
export function applyChoice(server: Config, choice: string | undefined): Config {
  if (choice === undefined || !maySwitch(server)) return server;
  if (choice === ALL) return { ...server, allNamespaces: true };
  return isNamespace(choice) ? { ...server, namespace: choice, allNamespaces: false } : server;
}

export function choiceOf(scope: Scope): string {
  return scope.allNamespaces ? ALL : scope.namespace;
}

/** The namespace of a route's object, if the scope leaves it out. */
export function namespaceOutside(scope: Scope, route: Route): string | undefined {
  if (!("namespace" in route) || scope.allNamespaces || route.namespace === scope.namespace) return undefined;
  return route.namespace;
}
