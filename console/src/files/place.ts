import type { Workspace as WorkspaceHandle } from "@ptyard/sdk/web";
import type { Workspace } from "../api/resources";
import { type Right, workspaceRights } from "../state/right";
import type { WorkspaceRoute } from "../state/route";

/** A path in a workspace, with what it takes to call it and to link to it. */
export interface Place {
  route: WorkspaceRoute;
  resource: Workspace;
  workspace: WorkspaceHandle;
  path: string;
}

const VERBS = {
  read: ["get", "create"],
  write: ["update", "create"],
  /** Making a folder, or renaming. */
  arrange: ["create"],
  delete: ["delete", "create"],
};

export function rightsTo(action: keyof typeof VERBS, { route }: Place): Right[] {
  return workspaceRights(route.namespace, route.name, "proxy", VERBS[action]);
}

/** The first page of another path in the same workspace. */
export function routeTo({ route }: Place, path: string): WorkspaceRoute {
  return { ...route, path, after: undefined };
}
