// The rows of the spending charts: each task, and each workspace that is not a task's.

import type { AgentSession } from "../api/resources";
import type { Inventory } from "../state/inventory";
import { familyOf } from "../tasks/family";
import { amountOf, shareOf, workspaceSpend, type Measure, type Spend } from "./spend";

export interface Spender {
  kind: "Task" | "Workspace";
  namespace: string;
  name: string;
  spend: Spend;
}

export type Order = "amount" | "share";

export function spendersOf(all: Inventory): Spender[] {
  const families = (all.AgentTask.objects ?? []).map((task) => familyOf(task, all));
  const ofTasks = new Set(families.map(({ workspace }) => workspace));

  const sessions = new Map<string, AgentSession[]>();
  for (const session of all.AgentSession.objects ?? []) {
    const key = `${session.metadata.namespace}/${session.spec.workspace}`;
    sessions.set(key, [...(sessions.get(key) ?? []), session]);
  }

  const spenders: Spender[] = [];
  for (const { task, spend } of families) {
    const { namespace, name } = task.metadata;
    if (spend) spenders.push({ kind: "Task", namespace, name, spend });
  }

  for (const workspace of all.Workspace.objects ?? []) {
    if (ofTasks.has(workspace)) continue;

    const { namespace, name } = workspace.metadata;
    const brokers = (all.AccessBroker.objects ?? []).filter(({ metadata }) => metadata.namespace === namespace);
    const spend = workspaceSpend(workspace, sessions.get(`${namespace}/${name}`) ?? [], brokers);
    if (spend) spenders.push({ kind: "Workspace", namespace, name, spend });
  }
  return spenders;
}

/** The largest first. One whose figure is unknown has used something, so it comes before those that have used nothing. */
export function ranked(spenders: Spender[], measure: Measure, order: Order): Spender[] {
  const amount = ({ spend }: Spender) => amountOf(spend, measure) ?? Number.MIN_VALUE;
  const share = ({ spend }: Spender) => (order === "share" ? (shareOf(spend, measure) ?? -1) : 0);

  return spenders.toSorted((a, b) => share(b) - share(a) || amount(b) - amount(a) || b.spend.tokens - a.spend.tokens);
}
