// The rights that the server asks for. A diff shows a workspace's files, and an undo writes them.

import type { Right } from "../state/rights";

export interface Names {
  namespace: string;
  workspace: string;
  conversation: string;
  task?: string;
}

function onFiles({ namespace, workspace }: Names, verbs: string[]): Right[] {
  return verbs.map((verb) => ({ verb, resource: "workspaces", subresource: "proxy", namespace, name: workspace }));
}

function onConversation({ namespace, conversation }: Names, verb: string, subresource: string): Right {
  return { verb, resource: "agentsessions", subresource, namespace, name: conversation };
}

export function readRights(names: Names): Right[] {
  return [...onFiles(names, ["get", "create"]), onConversation(names, "get", "log")];
}

export function undoRights(names: Names): Right[] {
  return [onConversation(names, "create", "exec"), ...onFiles(names, ["update", "delete", "create"])];
}

export function defaultSendRight(names: Names): Right {
  if (names.task === undefined) return onConversation(names, "create", "exec");
  return { verb: "patch", resource: "agenttasks", namespace: names.namespace, name: names.task };
}
