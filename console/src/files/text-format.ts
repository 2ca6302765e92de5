// Between a file's exact text and the editor's, which has no byte order mark and ends every line in "\n".

import { diffArrays } from "diff";
import { limits } from "./limits";

const BOM = "\ufeff";
const LINE_END = /\r\n|\r|\n/g;
const NAMES: Record<string, string> = { "\n": "LF", "\r\n": "CRLF", "\r": "CR" };

export function toEditor(exact: string): string {
  return withoutBom(exact).replace(LINE_END, "\n");
}

/** The exact text to save. What was not edited is as in `original`, and a new line ends like its neighbour. */
export function fromEditor(edited: string, original: string): string {
  const bom = original.startsWith(BOM) ? BOM : "";
  const originalEnds = original.match(LINE_END) ?? [];
  if (new Set(originalEnds).size <= 1) return bom + edited.replaceAll("\n", originalEnds[0] ?? "\n");

  const lines = edited.split("\n");
  const origins = matchLines(toEditor(original).split("\n"), lines);

  let exact = bom;
  let previousEnd = originalEnds[0];
  for (const [index, line] of lines.slice(0, -1).entries()) {
    let end = originalEnds[origins[index] ?? -1] ?? previousEnd;
    // Otherwise the two ends would be read back as one CRLF.
    if (index > 0 && previousEnd === "\r" && line === "" && end === "\n") end = "\r";
    exact += line + end;
    previousEnd = end;
  }
  return exact + lines.at(-1);
}

/** Such as "UTF-8 with BOM · CRLF". */
export function describeFormat(exact: string): string {
  const [first = "\n", ...others] = new Set(exact.match(LINE_END));
  const encoding = exact.startsWith(BOM) ? "UTF-8 with BOM" : "UTF-8";
  return `${encoding} · ${others.length > 0 ? "Mixed line ends" : NAMES[first]}`;
}

/** What one level of indentation is in this text. */
export function indentOf(text: string): string {
  return /^(?:\t| {2,4})(?=\S)/m.exec(text)?.[0] ?? "  ";
}

/** One replacement that turns `before` into `after`. It is as short as can be, so that the cursor keeps its place. */
export function difference(before: string, after: string): { from: number; to: number; insert: string } | undefined {
  if (before === after) return undefined;
  const shorter = Math.min(before.length, after.length);

  let head = 0;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (tail < shorter - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;

  return { from: head, to: before.length - tail, insert: after.slice(head, after.length - tail) };
}

function withoutBom(exact: string): string {
  return exact.startsWith(BOM) ? exact.slice(1) : exact;
}

/** For each new line, the index of the old line that it is or that it replaces. */
function matchLines(before: string[], after: string[]): (number | undefined)[] {
  const changes = diffArrays(before, after, { maxEditLength: limits.lineEdits });
  if (!changes) return matchByContent(before, after);

  const origins: (number | undefined)[] = [];
  let next = 0;
  let replaced: number[] = [];
  for (const { added, removed, count } of changes) {
    if (added) {
      for (let line = 0; line < count; line++) origins.push(replaced[line]);
      continue;
    }

    const indexes = Array.from({ length: count }, () => next++);
    replaced = removed ? indexes : [];
    if (!removed) for (const index of indexes) origins.push(index);
  }
  return origins;
}

/** For an edit too large to diff: equal lines are paired in their order. */
function matchByContent(before: string[], after: string[]): (number | undefined)[] {
  const places = new Map<string, number[]>();
  for (const [index, line] of [...before.entries()].reverse()) {
    const indexes = places.get(line) ?? [];
    indexes.push(index);
    places.set(line, indexes);
  }
  return after.map((line) => places.get(line)?.pop());
}
