// Makes the browser ask before a page is left that holds work which exists nowhere else.

import { useEffect } from "preact/hooks";
import { Cell } from "./cell";

const holders = new Set<object>();

export const holdsUnsavedWork = new Cell(false);

const askFirst = (event: Event) => event.preventDefault();

/** `holder` is any object that stands for the work. */
export function guardLeaving(holder: object, active: boolean): void {
  if (active) holders.add(holder);
  else holders.delete(holder);

  if (holders.size > 0) addEventListener("beforeunload", askFirst);
  else removeEventListener("beforeunload", askFirst);
  holdsUnsavedWork.set(holders.size > 0);
}

/** Loads the page again without asking, for when what it holds belongs to someone who has left. */
export function forceReload(): void {
  removeEventListener("beforeunload", askFirst);
  location.reload();
}

export function useLeaveGuard(active: boolean): void {
  useEffect(() => {
    if (!active) return;

    const holder = {};
    guardLeaving(holder, true);
    return () => guardLeaving(holder, false);
  }, [active]);
}
