// Everything that a reader must know before they trust a diff.

import type { CheckpointList, TurnChanges } from "@ptyard/sdk/web";
import { sentence } from "../text";
import { visible } from "./segments";
import { mergeNotices } from "./turns";
import type { LoadedDiff } from "./use-changes";

/** The sidecar names an attempt's turn after its run and its number. */
const isAttempt = ({ id }: TurnChanges) => /^task-\d+-\d+$/.test(id);

const describeTurn = ({ number, undoes }: TurnChanges) => (undoes ? `the undo of turn ${undoes}` : `turn ${number}`);

/** A task's own diff is made at the end of each attempt, and knows nothing of what came after. */
function taskNotices({ turns }: CheckpointList): string[] {
  const ended = turns.filter(({ running }) => !running);
  const later = ended.slice(ended.findLastIndex(isAttempt) + 1);
  const missing = later.filter(({ changes }) => changes?.files !== 0).map(describeTurn);

  const notices: string[] = [];
  if (missing.length > 0) {
    const lacks = new Intl.ListFormat("en").format(missing);
    notices.push(`this is the task's diff from the end of its last attempt, so it lacks ${lacks}`);
  }
  if (ended.length < turns.length) notices.push("a turn is running, and is not included");
  return notices;
}

/** Git's own words stay where they tell more than that there is no repository. */
function fallbackNotice(cause: string): string {
  const reason = cause.includes("not a git repository") ? "the task does not work in a git repository" : cause;
  return `these are the changes of the task's conversation, since ${reason}`;
}

export function diffNotices(diff: LoadedDiff, list: CheckpointList | undefined, turn: number | undefined): string[] {
  let listed: string[];
  if (list && diff.root === "repository") listed = taskNotices(list);
  else if (turn === undefined) listed = list?.notices ?? [];
  else listed = list?.turns.find(({ number }) => number === turn)?.notices ?? [];

  const notices = [...mergeNotices(listed, diff.source.notices), ...diff.notices];
  if (diff.fallbackCause) notices.unshift(fallbackNotice(diff.fallbackCause));
  return notices.map((notice) => sentence(visible(notice)));
}

export interface Absence {
  title: string;
  causes: string[];
}

/** Why the list has no diff for a turn, or for the whole. Absent if it has one. */
export function absenceOf(list: CheckpointList, turn: number | undefined): Absence | undefined {
  const described = turn === undefined ? list : list.turns.find(({ number }) => number === turn);
  if (!described) return { title: `There is no turn ${turn}`, causes: ["It has not begun, or has been dropped."] };
  if (described.diffId) return undefined;

  const causes = (described.notices ?? []).map((notice) => sentence(visible(notice)));
  if ("number" in described) {
    if (described.running) return { title: `Turn ${turn} is running`, causes: ["Its changes show here when it ends."] };
    return { title: `Turn ${turn} has no diff`, causes };
  }

  const hasEnded = list.turns.some(({ running }) => !running);
  if (hasEnded) return { title: "The changes were not recorded", causes };
  return { title: "No changes yet", causes: ["They show here when a turn has ended."] };
}
