// Workspaces as the operator reports them.

import type { WorkspaceSpec, WorkspaceStatus } from "@ptyard/sdk/web";
import type { Condition, Workspace } from "../src/api/resources";
import type { Subject } from "../src/workspace/consequences";

export const metadata = { namespace: "team", name: "demo", uid: "1", creationTimestamp: "", generation: 1 };

export function conditionOf(type: string, reason: string, message = ""): Condition {
  return { type, status: "True", reason, message, lastTransitionTime: "" };
}

/** It runs, on a claim that ptyard made. */
export function workspaceWith(spec: WorkspaceSpec, status: WorkspaceStatus = {}): Workspace {
  const running = { phase: "Running", pod: "ws-demo", volumeClaim: "ws-demo", observedGeneration: 1 } as const;
  return { metadata, spec, status: { ...running, conditions: [conditionOf("Ready", "Running")], ...status } };
}

const templates = new Map<string, WorkspaceSpec>([
  ["throwaway", { storage: { whenDeleted: "Delete" } }],
  ["volatile", { storage: { ephemeral: true } }],
  ["lent", { storage: { existingClaim: "mine" } }],
  ["drowsy", { idleTimeout: "10m" }],
  ["brief", { ttl: "1h" }],
]);

export function subjectWith(spec: WorkspaceSpec, status: WorkspaceStatus = {}, rest: Partial<Subject> = {}): Subject {
  return { workspace: workspaceWith(spec, status), templates, shells: [], agents: [], ...rest };
}
