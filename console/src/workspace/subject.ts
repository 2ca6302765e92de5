// Gathers what decides the consequences of an action on a workspace.

import { useCallback } from "preact/hooks";
import { clientFor } from "../api/client";
import type { Workspace } from "../api/resources";
import { listClaims } from "../api/server";
import { findObject, membersOf, type Inventory } from "../state/inventory";
import { inventory } from "../state/live";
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

async function loadOwnsClaim({ metadata, status }: Workspace, signal: AbortSignal): Promise<boolean | undefined> {
  if (!status?.volumeClaim) return undefined;

  const { claims } = await listClaims(metadata.namespace, `${WORKSPACE_LABEL}=${metadata.name}`, signal);
  // A claim without the label is not among them, and the operator never gives such a claim an owner.
  const claim = claims.find((it) => it.metadata.name === status.volumeClaim);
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
