// What the list of checkpoints says about each turn.

import type { TurnChanges } from "@ptyard/sdk/web";
import { count } from "../text";

/** The list has no field for this. Such an undo may have changed some files, and not others. */
const hasFailed = (undo: TurnChanges) => undo.notices?.some((notice) => notice.startsWith("the undo failed")) === true;

/** For each turn that is undone now, the number of the undo. An undo that was itself undone does not count. */
export function undoneTurns(turns: TurnChanges[]): Map<number, number> {
  const undone = new Map<number, number>();
  for (const turn of turns.toReversed()) {
    const { number = 0, undoes } = turn;
    if (undoes && !undone.has(number) && !hasFailed(turn)) undone.set(undoes, number);
  }
  return undone;
}

function describeChanges({ running, changes, diffId }: TurnChanges): string {
  if (running) return "running";
  if (!diffId) return "no checkpoint";
  if (!changes) return "too many changes to count";
  return changes.files ? count(changes.files, "file") : "no changes";
}

export function turnLabel(turn: TurnChanges, isUndone: boolean): string {
  const parts = [`Turn ${turn.number}`];
  if (turn.undoes) parts.push(`${hasFailed(turn) ? "failed undo" : "undo"} of turn ${turn.undoes}`);
  parts.push(describeChanges(turn));
  if (isUndone) parts.push("undone");
  return parts.join(" · ");
}

/** A header repeats the list's notice, but cut short and in ASCII, so the list's is preferred. */
export function mergeNotices(listed: string[], fromHeaders: string[]): string[] {
  const letters = (text: string) => text.replace(/[^a-z0-9]/gi, "");
  const isListed = (header: string) => listed.some((notice) => letters(notice).startsWith(letters(header)));

  return [...listed, ...fromHeaders.filter((header) => !isListed(header))];
}
