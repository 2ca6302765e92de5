// The resources as `/live` reports them.

import type { AccessBroker, AgentSession, AgentTask, Shell, Workspace } from "../api/resources";

export interface Collection<T> {
  /** Sorted by namespace and name. Absent until the first list. An object keeps its identity until it changes. */
  objects?: T[];
  /** Why the objects are absent or may be out of date. */
  error?: string;
  /** The person may not list this kind. `error` then says so, and `objects` is absent. */
  forbidden?: boolean;
}

export interface Inventory {
  Workspace: Collection<Workspace>;
  Shell: Collection<Shell>;
  AgentSession: Collection<AgentSession>;
  AgentTask: Collection<AgentTask>;
  AccessBroker: Collection<AccessBroker>;
}

export type LiveKind = keyof Inventory;

interface Named {
  metadata: { namespace: string; name: string };
}

export type LiveFrame = { kind: LiveKind } & (
  | { type: "reset"; objects: Named[] }
  | { type: "applied" | "deleted"; object: Named }
  | { type: "error"; message: string; code?: number }
);

export const EMPTY: Inventory = { Workspace: {}, Shell: {}, AgentSession: {}, AgentTask: {}, AccessBroker: {} };

export const KINDS = Object.keys(EMPTY) as LiveKind[];

function compareText(a: string, b: string): number {
  if (a === b) return 0;
  return a < b ? -1 : 1;
}

function compare({ metadata: a }: Named, { metadata: b }: Named): number {
  return compareText(a.namespace, b.namespace) || compareText(a.name, b.name);
}

/** Where an object is in a sorted list, or where it would go. */
function locate(objects: Named[], wanted: Named): { index: number; found: boolean } {
  let low = 0;
  let high = objects.length;

  while (low < high) {
    const middle = (low + high) >>> 1;
    const order = compare(objects[middle]!, wanted);
    if (order === 0) return { index: middle, found: true };
    if (order < 0) low = middle + 1;
    else high = middle;
  }
  return { index: low, found: false };
}

/** Copies the list once, however many frames there are. */
function change(before: Collection<Named>, frames: LiveFrame[]): Collection<Named> {
  let after: Collection<Named> = { ...before, objects: before.objects?.slice() };

  for (const frame of frames) {
    switch (frame.type) {
      case "reset":
        after = { objects: frame.objects.toSorted(compare) };
        break;
      case "error":
        if (frame.code === 403) after = { error: frame.message, forbidden: true };
        else after = { objects: after.objects, error: frame.message };
        break;
      case "applied":
      case "deleted": {
        const objects = after.objects ?? [];
        const { index, found } = locate(objects, frame.object);
        const replacement = frame.type === "applied" ? [frame.object] : [];
        objects.splice(index, found ? 1 : 0, ...replacement);
        after = { objects };
      }
    }
  }
  return after;
}

/** A kind that no frame names keeps its identity. Frames of an unknown type or kind change nothing. */
export function applyFrames(inventory: Inventory, frames: LiveFrame[]): Inventory {
  let result = inventory;

  for (const kind of KINDS) {
    const own = frames.filter((frame) => frame.kind === kind);
    if (own.length > 0) result = { ...result, [kind]: change(inventory[kind], own) };
  }
  return result;
}

export function findObject<T extends Named>(collection: Collection<T>, namespace: string, name: string): T | undefined {
  const objects = collection.objects ?? [];
  const { index, found } = locate(objects, { metadata: { namespace, name } });
  return found ? objects[index] : undefined;
}

/** A workspace's Shells or AgentSessions, its default one first and then by age, so that a new tab opens at the end. */
export function membersOf<T extends Shell | AgentSession>({ metadata }: Workspace, collection: Collection<T>): T[] {
  const rank = (it: T) => (it.metadata.name === metadata.name ? "" : it.metadata.creationTimestamp);
  return (collection.objects ?? [])
    .filter((it) => it.spec.workspace === metadata.name && it.metadata.namespace === metadata.namespace)
    .sort((a, b) => compareText(rank(a), rank(b)));
}
