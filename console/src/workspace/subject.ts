// Gathers what decides the consequences of an action on a workspace.

import { useCallback } from "preact/hooks";
import { clientFor } from "../api/client";
import type { Workspace } from "../api/resources";
import { listClaims } from "../api/server";
import { findObject, membersOf, type Inventory } from "../state/inventory";
import { inventory } from "../state/live";
import { useRight } from "../state/rights";
import { usePolled, type Polled } from "../state/use-polled";
import type { Subject } from "./consequences";
import { limits } from "./limits";
import { WORKSPACE_LABEL } from "./retained";
import type { Templates } from "./spec";

const RUNNING_PHASES = ["Running", "AwaitingPermission", "Verifying"];

async function loadTemplates(namespace: string, signal: AbortSignal): Promise<Templates> {
  const templates = await clientFor(namespace).templates.list({ signal });
  return new Map(templates.map(({ metadata, spec }) => [metadata.name, spec.workspace ?? {}]));
}

export function useTemplates(namespace: string): Polled<Templates> {
  const load = useCallback((signal: AbortSignal) => loadTemplates(namespace, signal), [namespace]);
  return usePolled(load, limits.templatesPollMs);
}

export function owningTask({ metadata }: Workspace): string | undefined {
  return metadata.ownerReferences?.find(({ kind }) => kind === "AgentTask")?.name;
}

export function subjectOf(workspace: Workspace, templates: Templates, all: Inventory): Subject {
  const shells = membersOf(workspace, all.Shell);
  const agents = membersOf(workspace, all.AgentSession);
  const name = owningTask(workspace);
  if (name === undefined) return { workspace, templates, shells, agents };

  const phase = findObject(all.AgentTask, workspace.metadata.namespace, name)?.status?.phase;
  return { workspace, templates, shells, agents, task: { name, isRunning: RUNNING_PHASES.includes(phase ?? "") } };
}

/** It finds only a claim that ptyard made. */
async function loadClaim(namespace: string, workspace: string, name: string, signal: AbortSignal) {
  const { claims } = await listClaims(namespace, `${WORKSPACE_LABEL}=${workspace}`, signal);
  return claims.find((it) => it.metadata.name === name);
}

/** Absent if ptyard made no claim for the workspace, or if that cannot be read. */
export function useClaimSize({ metadata: { namespace, name }, status }: Workspace): string | undefined {
  const claim = status?.volumeClaim ?? "";
  const load = useCallback(
    (signal: AbortSignal) => loadClaim(namespace, name, claim, signal),
    [namespace, name, claim],
  );
  const { allowed } = useRight({ verb: "list", group: "", resource: "persistentvolumeclaims", namespace });

  return usePolled(claim && allowed ? load : undefined, limits.claimsPollMs).value?.spec.resources?.requests?.storage;
}

async function loadOwnsClaim({ metadata, status }: Workspace, signal: AbortSignal): Promise<boolean | undefined> {
  if (!status?.volumeClaim) return undefined;

  // The operator never gives an owner to a claim that it did not make.
  const claim = await loadClaim(metadata.namespace, metadata.name, status.volumeClaim, signal);
  return (claim?.metadata.ownerReferences ?? []).some(({ uid }) => uid === metadata.uid);
}

/** With the templates and the claim as they are now. What cannot be read, the consequences give as unknown. */
export async function freshSubject(workspace: Workspace): Promise<Subject> {
  const signal = AbortSignal.timeout(limits.dialogWaitMs);
  const [templates, ownsClaim] = await Promise.all([
    loadTemplates(workspace.metadata.namespace, signal).catch(() => undefined),
    loadOwnsClaim(workspace, signal).catch(() => undefined),
  ]);
  return { ...subjectOf(workspace, templates, inventory.value), ownsClaim };
}
