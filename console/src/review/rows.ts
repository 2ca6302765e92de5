// A patch as one flat list, which is what a virtual list draws.

import { count } from "../text";
import type { Hunk, Line } from "./hunk";
import type { FileDiff } from "./patch";
import { visible } from "./segments";

export interface LineRow {
  type: "line";
  key: string;
  file: FileDiff;
  hunk: Hunk;
  line: Line;
}

export type Row =
  LineRow | { type: "file"; key: string; file: FileDiff } | { type: "note"; key: string; file: FileDiff; text: string };

const MODES: Record<string, string> = {
  "100644": "a plain file",
  "100755": "an executable file",
  "120000": "a symbolic link",
  "160000": "a submodule",
};

const describeMode = (mode: string) => MODES[mode] ?? `a file of mode ${mode}`;

/** What a file's lines do not show. */
export function fileNotes(file: FileDiff): string[] {
  const { oldPath, oldMode, newMode } = file;
  const mode = newMode ?? oldMode;
  const notes: string[] = [];

  if (oldPath !== undefined) notes.push(`Renamed from ${visible(oldPath)}`);
  if (oldMode && newMode && oldMode !== newMode) {
    notes.push(`Changed from ${describeMode(oldMode)} to ${describeMode(newMode)}.`);
  } else if (mode && mode !== "100644") {
    notes.push(`This is ${describeMode(mode)}.`);
  }

  const hasLines = file.added + file.removed > 0;
  if (file.isCrlf) notes.push("These lines end in CRLF.");
  if (file.isBinary) notes.push("Binary content is not shown.");
  else if (file.error) notes.push(`This part of the patch cannot be read: ${visible(file.error)}`);
  else if (!hasLines && file.status === "added") notes.push("The file is empty.");
  else if (!hasLines && file.status === "deleted") notes.push("The file was empty.");
  return notes;
}

function fileRows(file: FileDiff, prefix: string, rows: Row[]) {
  const note = (name: string, text: string) => rows.push({ type: "note", key: `${prefix}${name}`, file, text });
  for (const [index, text] of fileNotes(file).entries()) note(`note ${index}`, text);

  let nextNumber = 1;
  for (const hunk of file.hunks) {
    const numbers = hunk.lines.flatMap((line) => line.newNumber ?? []);
    const skipped = (numbers[0] ?? nextNumber) - nextNumber;
    if (skipped > 0) note(`gap ${nextNumber}`, `⋯ ${count(skipped, "unchanged line")}`);
    nextNumber += skipped + numbers.length;

    for (const line of hunk.lines) {
      const key = line.kind === "removed" ? `${prefix}-${line.oldNumber}` : `${prefix}+${line.newNumber}`;
      rows.push({ type: "line", key, file, hunk, line });
    }
  }

  if (file.omittedLines > 0) note("omitted", `Not shown: ${count(file.omittedLines, "more line")}.`);
}

export function toRows(files: FileDiff[], collapsed: ReadonlySet<string>): Row[] {
  const rows: Row[] = [];
  const prefixes = new Set<string>();

  for (const [index, file] of files.entries()) {
    // A key should outlast a new diff, so it is the path. Two names that are not UTF-8 can read the same, though.
    const prefix = prefixes.has(`${file.path}\0`) ? `${index}\0\0` : `${file.path}\0`;
    prefixes.add(prefix);

    rows.push({ type: "file", key: prefix, file });
    if (!collapsed.has(file.path)) fileRows(file, prefix, rows);
  }
  return rows;
}
