// The rights that a workspace's controls need.

import type { Workspace } from "../api/resources";
import { type Right, workspaceRights } from "../state/right";

export function toCreate(namespace: string): Right {
  return { verb: "create", resource: "workspaces", namespace };
}

export function toChange({ metadata: { namespace, name } }: Workspace, verb: "patch" | "delete" = "patch"): Right {
  return { verb, resource: "workspaces", namespace, name };
}

export function toCall({ metadata }: Workspace, subresource: "proxy" | "preview" | "exec"): Right[] {
  return workspaceRights(metadata.namespace, metadata.name, subresource, ["create", "get"]);
}

export function toUseSsh(workspace: Workspace): Right[] {
  const { namespace, name } = workspace.metadata;
  return [...toCall(workspace, "exec"), { verb: "create", resource: "shells", subresource: "exec", namespace, name }];
}
