// What a comment is about. It holds the lines themselves, so that they can be found again after the diff has changed.

import type { Hunk, Line } from "./hunk";
import { limits } from "./limits";
import type { FileDiff } from "./patch";

export type QuotedLine = Pick<Line, "kind" | "text" | "cutChars" | "oldNumber" | "newNumber">;

export interface Anchor {
  path: string;
  lines: QuotedLine[];
  /** The lines next to them, which tell one `}` from another. */
  above?: string;
  below?: string;
  /** Whether the file's diff had these lines only once. */
  isUnique: boolean;
}

/** Some consecutive lines of a hunk. `last` is the index of the last one. */
export interface Place {
  file: FileDiff;
  hunk: Hunk;
  first: number;
  last: number;
}

const startOf = (line: Line | undefined) => line?.text.slice(0, limits.quoteChars);

export const linesAt = ({ hunk, first, last }: Place): Line[] => hunk.lines.slice(first, last + 1);

function quote({ kind, text, cutChars, oldNumber, newNumber }: Line): QuotedLine {
  const start = text.slice(0, limits.quoteChars);
  return { kind, text: start, cutChars: cutChars + text.length - start.length, oldNumber, newNumber };
}

/** A line that was added can become context, and is still the same line. */
function isSame(quoted: QuotedLine, line: Line | undefined): boolean {
  if (!line || (line.kind === "removed") !== (quoted.kind === "removed")) return false;
  return line.text.length + line.cutChars === quoted.text.length + quoted.cutChars && line.text.startsWith(quoted.text);
}

function occurrences(lines: QuotedLine[], file: FileDiff): Place[] {
  const places: Place[] = [];
  for (const hunk of file.hunks) {
    for (let first = 0; first + lines.length <= hunk.lines.length; first++) {
      if (lines.every((quoted, offset) => isSame(quoted, hunk.lines[first + offset]))) {
        places.push({ file, hunk, first, last: first + lines.length - 1 });
      }
    }
  }
  return places;
}

export function anchorAt(place: Place): Anchor {
  const { file, hunk, first, last } = place;
  const lines = linesAt(place).map(quote);

  return {
    path: file.path,
    lines,
    above: startOf(hunk.lines[first - 1]),
    below: startOf(hunk.lines[last + 1]),
    isUnique: occurrences(lines, file).length === 1,
  };
}

const numberOf = (line: QuotedLine | undefined) => line?.newNumber ?? line?.oldNumber ?? 0;

/** Where the lines are now. Absent if they are gone, or if nothing shows that those that read the same are they. */
export function locate(anchor: Anchor, files: FileDiff[]): Place | undefined {
  const file = files.find(({ path }) => path === anchor.path) ?? files.find(({ oldPath }) => oldPath === anchor.path);
  if (!file) return undefined;

  const places = occurrences(anchor.lines, file);
  if (anchor.isUnique && places.length === 1) return places[0];

  const sharedNeighbours = ({ hunk, first, last }: Place) =>
    Number(startOf(hunk.lines[first - 1]) === anchor.above) + Number(startOf(hunk.lines[last + 1]) === anchor.below);
  const distance = ({ hunk, first }: Place) => Math.abs(numberOf(hunk.lines[first]) - numberOf(anchor.lines[0]));

  // One neighbour is weak evidence, since it is often a blank line. It counts only where the line has not moved.
  const likely = places.filter((place) => sharedNeighbours(place) >= (distance(place) === 0 ? 1 : 2));
  return likely.sort((a, b) => distance(a) - distance(b))[0];
}

/** Such as `line 4` or `lines 4-6`. Lines that were all removed have only their old numbers. */
export function describeLines(lines: QuotedLine[]): string {
  const kept = lines.flatMap((line) => line.newNumber ?? []);
  const numbers = kept.length > 0 ? kept : lines.flatMap((line) => line.oldNumber ?? []);
  const range = numbers.length === 1 ? `line ${numbers[0]}` : `lines ${numbers[0]}-${numbers.at(-1)}`;

  return kept.length > 0 ? range : `removed ${range}`;
}
