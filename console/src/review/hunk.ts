// The lines of a diff, with their numbers. Patches and tool calls both end up in this form.

import { limits } from "./limits";

export interface Line {
  kind: "added" | "removed" | "context";
  /** At most `limits.lineChars`. */
  text: string;
  /** How many characters `text` lacks. */
  cutChars: number;
  oldNumber?: number;
  newNumber?: number;
  /** It is the file's last line, and has no line end. */
  lacksNewline?: boolean;
  /** The text of the line that it replaces, or that replaces it. */
  counterpart?: string;
}

export interface Hunk {
  lines: Line[];
}

/** As the `diff` library gives it. */
export interface RawHunk {
  oldStart: number;
  newStart: number;
  lines: string[];
}

export interface Counts {
  added: number;
  removed: number;
}

export function countLines(hunks: RawHunk[]): Counts {
  const counts = { added: 0, removed: 0 };
  for (const { lines } of hunks) {
    for (const line of lines) {
      if (line.startsWith("+")) counts.added++;
      if (line.startsWith("-")) counts.removed++;
    }
  }
  return counts;
}

/** Whether every line that has an end has a Windows one. */
function usesCrlf(hunks: RawHunk[]): boolean {
  const ended = hunks.flatMap(({ lines }) => lines.filter((line, index) => !isNote(line) && !isNote(lines[index + 1])));
  return ended.length > 0 && ended.every((line) => line.endsWith("\r"));
}

/** `\ No newline at end of file`, which is about the line before it. */
const isNote = (line: string | undefined) => line?.startsWith("\\") === true;

export interface Body {
  hunks: Hunk[];
  /** The carriage returns are left out of the lines. Where line ends are mixed, they stay and are shown. */
  isCrlf: boolean;
  /** How many lines there was no room for. */
  omittedLines: number;
}

/** Numbers the lines, and keeps the first `room` of them. */
export function toBody(rawHunks: RawHunk[], room: number): Body {
  const body: Body = { hunks: [], isCrlf: usesCrlf(rawHunks), omittedLines: 0 };

  for (const raw of rawHunks) {
    const lines: Line[] = [];
    let oldNumber = raw.oldStart;
    let newNumber = raw.newStart;

    for (const [index, rawLine] of raw.lines.entries()) {
      if (isNote(rawLine)) continue;
      if (room <= 0) {
        body.omittedLines++;
        continue;
      }

      const line = toLine(rawLine, body.isCrlf, isNote(raw.lines[index + 1]));
      if (line.kind !== "added") line.oldNumber = oldNumber++;
      if (line.kind !== "removed") line.newNumber = newNumber++;
      lines.push(line);
      room--;
    }

    pairLines(lines);
    if (lines.length > 0) body.hunks.push({ lines });
  }
  return body;
}

function toLine(raw: string, isCrlf: boolean, lacksNewline: boolean): Line {
  const whole = isCrlf && !lacksNewline ? raw.slice(1, -1) : raw.slice(1);
  const text = whole.slice(0, limits.lineChars);
  const line: Line = { kind: "context", text, cutChars: whole.length - text.length, lacksNewline };

  if (raw.startsWith("+")) line.kind = "added";
  if (raw.startsWith("-")) line.kind = "removed";
  return line;
}

/** Pairs each run of removed lines, in order, with the added lines that follow it. */
function pairLines(lines: Line[]) {
  let removed: Line[] = [];
  let paired = 0;

  for (const line of lines) {
    if (line.kind === "context" || (line.kind === "removed" && paired > 0)) {
      removed = [];
      paired = 0;
    }

    if (line.kind === "removed") removed.push(line);
    if (line.kind !== "added") continue;

    const old = removed[paired++];
    if (old) {
      old.counterpart = line.text;
      line.counterpart = old.text;
    }
  }
}
