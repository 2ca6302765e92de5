// What a verdict leaves out. The operator judges only how the turn and `verify` ended, and only at that moment.

import type { Attempt, HistoryPage, TurnChanges } from "@ptyard/sdk/web";
import type { AgentTask } from "../api/resources";
import { limits } from "./limits";
import { hasVerdict } from "./state";

export interface Denials {
  count: number;
  /** Whether the history was read as far as the run's end. */
  isComplete: boolean;
}

export function isUnchecked(task: AgentTask): boolean {
  if (!hasVerdict(task) || task.status?.phase !== "Succeeded") return false;
  return task.status.reason === "Unverified" || (task.status.reason === "NoChanges" && !task.spec.verify);
}

/** The ids of the last run's turns, oldest first. */
export function lastRunTurns(attempts: Pick<Attempt, "run" | "turn">[]): string[] {
  return attempts.filter(({ run }) => run === attempts.at(-1)?.run).map(({ turn }) => turn);
}

export async function countDenials(
  readPage: (after: number) => Promise<HistoryPage>,
  turns: string[],
): Promise<Denials> {
  let count = 0;
  let after = 0;
  let isInRun = false;

  for (let pages = 0; pages < limits.denialHistoryPages; pages++) {
    const { entries, more } = await readPage(after);

    for (const entry of entries) {
      after = entry.seq;
      if (entry.type === "turnStarted") isInRun = turns.includes(entry.turn);
      if (entry.type === "turnEnded" && entry.turn === turns.at(-1)) return { count, isComplete: true };

      // An answer with no option withdrew the request, as a cancel does.
      if (isInRun && entry.type === "permissionAnswered" && !entry.allowed && entry.optionId) count++;
    }
    if (!more) return { count, isComplete: true };
  }
  return { count, isComplete: false };
}

/** The turns and undos after the last attempt that changed files, or may have. */
export function laterChanges(checkpoints: TurnChanges[], turns: string[]): TurnChanges[] {
  const last = checkpoints.findLastIndex(({ id }) => turns.includes(id));
  if (last < 0) return [];

  return checkpoints.slice(last + 1).filter(({ running, changes }) => !running && changes?.files !== 0);
}
