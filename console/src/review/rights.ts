// The rights that the server asks for. A diff shows a workspace's files, and an undo writes them.

import { type Right, workspaceRights } from "../state/right";

export interface Names {
  namespace: string;
  workspace: string;
  conversation: string;
  task?: string;
}

function onConversation({ namespace, conversation }: Names, verb: string, subresource: string): Right {
  return { verb, resource: "agentsessions", subresource, namespace, name: conversation };
}

export function readRights(names: Names): Right[] {
  return [
    ...workspaceRights(names.namespace, names.workspace, "proxy", ["get", "create"]),
    onConversation(names, "get", "log"),
  ];
}

export function undoRights(names: Names): Right[] {
  return [
    onConversation(names, "create", "exec"),
    ...workspaceRights(names.namespace, names.workspace, "proxy", ["update", "delete", "create"]),
  ];
}

export function defaultSendRight(names: Names): Right {
  if (names.task === undefined) return onConversation(names, "create", "exec");
  return { verb: "patch", resource: "agenttasks", namespace: names.namespace, name: names.task };
}
