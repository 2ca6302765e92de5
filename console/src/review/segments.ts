// Cuts a line into the pieces that are drawn: by syntax, by changed words, and at characters that cannot be seen.

import { diffWordsWithSpace } from "diff";
import type { Token } from "../code/tokenize";
import type { Line } from "./hunk";
import { limits } from "./limits";

/** Control, direction and zero-width characters, other than a tab. They can make code read as other code. */
const INVISIBLE = /(?!\t)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
/** Lines that share less than this are different lines, and marks on nearly all their words would only be noise. */
const MIN_SHARED = 0.4;

export interface Range {
  from: number;
  to: number;
}

export interface Segment {
  text: string;
  className?: string;
  isChanged: boolean;
  /** `text` is the name of a character, and not the character. */
  isInvisible: boolean;
}

function nameOf(character: string): string {
  if (character === "\r") return "CR";
  return `U+${character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0")}`;
}

/** For a path or a quoted line, where there is only plain text. */
export function visible(text: string): string {
  return text.replace(INVISIBLE, (character) => `‹${nameOf(character)}›`);
}

/** The parts of a line that its counterpart lacks. */
export function changedWords({ kind, text, counterpart }: Line): Range[] {
  if (counterpart === undefined) return [];

  const isAdded = kind === "added";
  const options = { maxEditLength: limits.wordEdits };
  const parts = diffWordsWithSpace(isAdded ? counterpart : text, isAdded ? text : counterpart, options);
  if (!parts) return [];

  const ranges: Range[] = [];
  let offset = 0;
  let shared = 0;
  for (const { value, added, removed } of parts) {
    if (isAdded ? removed : added) continue;

    if (added || removed) ranges.push({ from: offset, to: offset + value.length });
    else shared += value.length;
    offset += value.length;
  }

  return shared >= MIN_SHARED * Math.min(text.length, counterpart.length) ? ranges : [];
}

export function toSegments(text: string, tokens: Token[], changed: Range[]): Segment[] {
  const invisible = Array.from(text.matchAll(INVISIBLE), (match) => ({
    from: match.index,
    to: match.index + match[0].length,
  }));

  // A grammar may end a token between the halves of a surrogate pair.
  const isWithinPair = (offset: number) => (text.codePointAt(offset - 1) ?? 0) > 0xffff;
  const edges = [...tokens, ...changed, ...invisible].flatMap(({ from, to }) => [from, to]);
  const ends = [...new Set([...edges, text.length])].filter((end) => end > 0 && !isWithinPair(end));

  const segments: Segment[] = [];
  let start = 0;
  for (const end of ends.sort((a, b) => a - b)) {
    const holdsStart = ({ from, to }: Range) => from <= start && start < to;
    const piece = text.slice(start, end);
    const isInvisible = invisible.some(holdsStart);

    segments.push({
      text: isInvisible ? nameOf(piece) : piece,
      className: tokens.find(holdsStart)?.className,
      isChanged: changed.some(holdsStart),
      isInvisible,
    });
    start = end;
  }
  return segments;
}
