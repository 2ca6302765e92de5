// Which tasks each column of the board holds, and in what order.

import type { AgentTask } from "../api/resources";
import { limits } from "./limits";
import { firstPrompt, stateSince, taskState, type Lane, type TaskState } from "./state";

export interface Entry {
  task: AgentTask;
  state: TaskState;
  since: number;
  /** What the filter searches, in lower case. */
  text: string;
}

export interface Column {
  /** Those that match the filter. */
  entries: Entry[];
  total: number;
  /** The part of `total` that was cancelled. */
  cancelled: number;
}

// A change replaces only its own task's object, so the others keep their entries.
const entries = new WeakMap<AgentTask, Entry>();

function entryOf(task: AgentTask): Entry {
  const known = entries.get(task);
  if (known) return known;

  const { metadata, spec, status } = task;
  const state = taskState(task);
  const prompt = (firstPrompt(task) ?? spec.prompt).slice(0, limits.searchedPromptChars);
  const words = [metadata.namespace, metadata.name, spec.template, spec.deliver?.branch, spec.deliver?.title];
  const text = [...words, state.label, status?.branch, prompt].join(" ").toLowerCase();

  const entry = { task, state, since: Date.parse(stateSince(task)), text };
  entries.set(task, entry);
  return entry;
}

export const isCancelled = ({ task, state }: Entry): boolean =>
  state.lane === "failed" && task.status?.phase === "Cancelled";

const priority = ({ task }: Entry) => task.spec.priority ?? 0;
const oldestFirst = (a: Entry, b: Entry) => a.since - b.since;
const newestFirst = (a: Entry, b: Entry) => b.since - a.since;

/** Sorting is stable and the inventory is in order of name, which is also how the queue breaks a tie. */
const ORDERS: Record<Lane, (a: Entry, b: Entry) => number> = {
  queued: (a, b) => priority(b) - priority(a) || oldestFirst(a, b),
  running: oldestFirst,
  waiting: oldestFirst,
  succeeded: newestFirst,
  failed: (a, b) => Number(isCancelled(a)) - Number(isCancelled(b)) || newestFirst(a, b),
};

/** A task matches if it has every word of the filter. */
export function arrange(tasks: AgentTask[], filter: string): Record<Lane, Column> {
  const words = filter.toLowerCase().split(/\s+/);
  const all = tasks.map(entryOf);

  const column = (lane: Lane): Column => {
    const members = all.filter(({ state }) => state.lane === lane);
    const matching = members.filter(({ text }) => words.every((word) => text.includes(word)));
    return {
      entries: matching.sort(ORDERS[lane]),
      total: members.length,
      cancelled: members.filter(isCancelled).length,
    };
  };

  return {
    queued: column("queued"),
    running: column("running"),
    waiting: column("waiting"),
    succeeded: column("succeeded"),
    failed: column("failed"),
  };
}
