// Gathers what decides the consequences of an action on a workspace.

import { useCallback } from "preact/hooks";
import { clientFor } from "../api/client";
import type { Workspace } from "../api/resources";
import { findObject, membersOf, type Inventory } from "../state/inventory";
import { inventory } from "../state/live";
import { usePolled, type Polled } from "../state/use-polled";
import type { Subject } from "./consequences";
import { limits } from "./limits";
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

/** With the templates as they are now. If they cannot be read, the consequences say what is then unknown. */
export async function freshSubject(workspace: Workspace, needsTemplates: boolean): Promise<Subject> {
  let templates: Templates;
  if (needsTemplates) {
    const signal = AbortSignal.timeout(limits.templateWaitMs);
    templates = await loadTemplates(workspace.metadata.namespace, signal).catch(() => undefined);
  }
  return subjectOf(workspace, templates, inventory.value);
}
