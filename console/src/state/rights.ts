// What the person may do, for components.

import { useLayoutEffect } from "preact/hooks";
import { reviewAccess } from "../api/server";
import { Cell, useCell } from "./cell";
import { connection, isCutOff } from "./connection";
import { withDeadline } from "./deadline";
import { allOf, anyOf, type Right, type Verdict } from "./right";
import { RightsCache } from "./rights-cache";

export type { Right, Verdict };

const SWEEP_INTERVAL_MS = 5000;

const cache = new RightsCache(async (right) => {
  // Reviews that hang would hold the browser's few connections, and keep controls waiting.
  if (isCutOff(connection.value)) throw new Error("not connected");

  const { allowed } = await withDeadline((signal) => reviewAccess(right, signal));
  return allowed;
});

/** Each change makes the controls on the page ask again for the answers that are old. */
const sweep = new Cell(0);
const startSweep = () => sweep.set(sweep.value + 1);

setInterval(() => {
  if (!document.hidden) startSweep();
}, SWEEP_INTERVAL_MS);

export function recheckRights(): void {
  cache.expire();
  startSweep();
}

function useVerdicts(rights: Right[]): Verdict[] {
  const key = JSON.stringify(rights);
  useCell(cache.changes);

  useLayoutEffect(() => {
    const refresh = () => {
      for (const right of JSON.parse(key) as Right[]) void cache.refresh(right);
    };
    refresh();
    return sweep.subscribe(refresh);
  }, [key]);

  return rights.map((right) => cache.peek(right));
}

/** Whether the person has a right, or all of several. The argument needs no stable identity. */
export function useRight(right: Right | Right[] | undefined): Verdict {
  return allOf(useVerdicts([right ?? []].flat()));
}

/** Whether the person has at least one of these. A denial gives the reason of the first. */
export function useAnyRight(rights: Right[]): Verdict {
  return anyOf(useVerdicts(rights));
}
