// The difference between two versions of a text, as a tool call reports them.

import { structuredPatch } from "diff";
import { type Body, type Counts, countLines, type RawHunk, toBody } from "./hunk";
import { limits } from "./limits";

const NO_NEWLINE = "\\ No newline at end of file";

function signedLines(sign: string, text: string): string[] {
  if (text === "") return [];

  const lines = text.split("\n").map((line) => sign + line);
  return text.endsWith("\n") ? lines.slice(0, -1) : [...lines, NO_NEWLINE];
}

function rawHunks(oldText: string, newText: string): RawHunk[] {
  if (oldText === newText) return [];

  if (oldText !== "" && oldText.length + newText.length <= limits.compareChars) {
    const options = { context: 3, maxEditLength: limits.compareEdits };
    const patch = structuredPatch("", "", oldText, newText, undefined, undefined, options);
    if (patch) return patch.hunks;
  }

  // Replacing every line is a true diff too, and costs no search.
  return [{ oldStart: 1, newStart: 1, lines: [...signedLines("-", oldText), ...signedLines("+", newText)] }];
}

/** How many lines fit in both of the limits on a tool call's diff. */
function room(hunks: RawHunk[]): number {
  let chars = 0;
  let count = 0;
  for (const line of hunks.flatMap((hunk) => hunk.lines)) {
    chars += Math.min(line.length, limits.lineChars);
    if (chars > limits.toolChars || count === limits.toolLines) break;
    count++;
  }
  return count;
}

export function compare(oldText: string | null | undefined, newText: string): Body {
  const hunks = rawHunks(oldText ?? "", newText);
  const body = toBody(hunks, room(hunks));

  // Agents often report a fragment of a file. Its end is worth a mark only if that is what changed.
  if (!oldText || !newText || oldText.endsWith("\n") === newText.endsWith("\n")) {
    for (const line of body.hunks.flatMap((hunk) => hunk.lines)) line.lacksNewline = false;
  }
  return body;
}

export function countChanges(oldText: string | null | undefined, newText: string): Counts {
  return countLines(rawHunks(oldText ?? "", newText));
}
