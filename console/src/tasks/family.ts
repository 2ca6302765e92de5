// A task with the objects that it owns.

import type { AgentSession, AgentTask, Resource, Workspace } from "../api/resources";
import { taskSpend, workspaceSpend, type Spend } from "../spending/spend";
import { findObject, type Inventory } from "../state/inventory";

export interface Family {
  task: AgentTask;
  workspace?: Workspace;
  session?: AgentSession;
  spend?: Spend;
}

export function isOwnedBy(object: Resource, owner: Resource): boolean {
  return object.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

/** Objects of its name that are not its own, as with `NameTaken`, are left out. */
export function familyOf(task: AgentTask, all: Inventory): Family {
  const { namespace, name } = task.metadata;

  const workspace = findObject(all.Workspace, namespace, name);
  if (!workspace || !isOwnedBy(workspace, task)) return { task, spend: taskSpend(task, undefined) };

  const named = findObject(all.AgentSession, namespace, name);
  const session = named && isOwnedBy(named, workspace) ? named : undefined;
  const brokers = (all.AccessBroker.objects ?? []).filter(({ metadata }) => metadata.namespace === namespace);
  const spend = taskSpend(task, workspaceSpend(workspace, session ? [session] : [], brokers));
  return { task, workspace, session, spend };
}
