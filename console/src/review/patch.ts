// Reads a patch that git wrote. Each file is parsed alone, so that one that cannot be read costs only itself.

import { parsePatch, type StructuredPatch } from "diff";
import { count, messageOf } from "../text";
import { type Body, type Counts, countLines, type RawHunk, toBody } from "./hunk";
import { limits } from "./limits";

const HEADER = "diff --git ";

export type FileStatus = "added" | "deleted" | "renamed" | "modified";

interface FileHeader {
  path: string;
  /** Where a renamed file was. */
  oldPath?: string;
  status: FileStatus;
  /** As git writes them, such as `100644`. */
  oldMode?: string;
  newMode?: string;
  isBinary: boolean;
  /** Why its lines could not be read. */
  error?: string;
}

export type FileDiff = FileHeader & Body & Counts;

export interface Patch extends Counts {
  files: FileDiff[];
  /** What is not shown, or not shown as it is. */
  notices: string[];
}

type Section = FileHeader & { hunks: RawHunk[] };

function statusOf({ isCreate, isDelete, isRename }: StructuredPatch): FileStatus {
  if (isCreate) return "added";
  if (isDelete) return "deleted";
  return isRename ? "renamed" : "modified";
}

function readHeader(text: string): FileHeader {
  // The library trims the names on the `---` and `+++` lines, and a name may end in a space.
  const end = text.search(/\n(--- |GIT binary patch\n)/);
  const header = end < 0 ? text : text.slice(0, end);
  const parsed = parsePatch(header)[0];
  if (!parsed?.oldFileName || !parsed.newFileName) {
    const path = header.slice(HEADER.length).split("\n", 1).join("");
    return { path, status: "modified", isBinary: false, error: "it has no name" };
  }

  const unchangedMode = /\nindex \S+ (\d+)/.exec(header)?.[1];
  return {
    path: parsed.newFileName.slice("b/".length),
    oldPath: parsed.isRename ? parsed.oldFileName.slice("a/".length) : undefined,
    status: statusOf(parsed),
    oldMode: parsed.oldMode ?? unchangedMode,
    newMode: parsed.newMode ?? unchangedMode,
    isBinary: parsed.isBinary === true || text.startsWith("\nGIT binary patch", end),
  };
}

function readSection(text: string): Section {
  const header = readHeader(text);
  if (header.isBinary || header.error) return { ...header, hunks: [] };

  try {
    return { ...header, hunks: parsePatch(text).flatMap((file) => file.hunks) };
  } catch (error) {
    return { ...header, hunks: [], error: messageOf(error) };
  }
}

/** git writes a change of type, as from a file to a link, as a deletion and then a creation. */
function joinTypeChanges(sections: Section[]): Section[] {
  const joined: Section[] = [];
  for (const section of sections) {
    const previous = joined.at(-1);
    if (previous?.path !== section.path || previous.status !== "deleted" || section.status !== "added") {
      joined.push(section);
      continue;
    }

    previous.status = "modified";
    previous.newMode = section.newMode;
    previous.isBinary ||= section.isBinary;
    previous.error ??= section.error;
    previous.hunks = [...previous.hunks, ...section.hunks];
  }
  return joined;
}

function decode(bytes: Uint8Array, notices: string[]): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    notices.push("Some of this text is not UTF-8. Those bytes show as \ufffd, so different lines may look the same.");
    return new TextDecoder().decode(bytes);
  }
}

export function readPatch(bytes: Uint8Array): Patch {
  const patch: Patch = { files: [], notices: [], added: 0, removed: 0 };
  const text = decode(bytes, patch.notices);
  if (text === "") return patch;
  if (!text.startsWith(HEADER)) throw new Error("the server's answer is not a git patch");

  // Every line of a file's content has a sign before it, so none can pass for a header.
  const texts = text.split(/\n(?=diff --git )/);
  const sections = joinTypeChanges(texts.slice(0, limits.files).map(readSection));

  let room: number = limits.lines;
  let omittedLines = 0;
  for (const section of sections) {
    const file = { ...section, ...countLines(section.hunks), ...toBody(section.hunks, room) };
    patch.files.push(file);
    patch.added += file.added;
    patch.removed += file.removed;
    omittedLines += file.omittedLines;
    room -= file.hunks.reduce((sum, hunk) => sum + hunk.lines.length, 0);
  }

  const rest = "Download the patch to read all of it.";
  if (omittedLines > 0) patch.notices.push(`This view leaves out the last ${count(omittedLines, "line")}. ${rest}`);
  if (texts.length > limits.files) {
    const files = count(texts.length - limits.files, "file");
    patch.notices.push(`This view and its counts leave out the last ${files}. ${rest}`);
  }
  return patch;
}
