// The changes to files that a tool call reports. Agents report them with more or less of the file.

import { countChanges } from "../review/compare";
import { fields, list, raw, relative, type Fields } from "./json";
import { limits } from "./limits";

export interface Edit {
  path: string;
  oldText: string;
  newText: string;
  added: number;
  removed: number;
  /**
   * What the texts are:
   * - `file`: the file before and after.
   * - `passage`: a part of it, whose place is not known.
   * - `written`: all that was written, over a file that may have held anything.
   * - `tooLarge`: nothing, since they are over the limit.
   */
  scope: "file" | "passage" | "written" | "tooLarge";
}

export const editChars = (edits: Edit[]): number =>
  edits.reduce((sum, edit) => sum + edit.oldText.length + edit.newText.length, 0);

function toEdit(path: string, oldText: string, newText: string, scope: Edit["scope"], room: number): Edit {
  if (oldText.length + newText.length > room) {
    return { path, oldText: "", newText: "", added: 0, removed: 0, scope: "tooLarge" };
  }
  return { path, oldText, newText, ...countChanges(oldText, newText), scope };
}

function reportedEdits(parts: Fields[], passage: string, earlier: Edit[]): Edit[] {
  const edits: Edit[] = [];
  for (const part of parts) {
    const path = relative(part.path);
    const oldText = raw(part.oldText);
    const isPassage = passage !== "" && oldText.slice(0, limits.textChars) === passage;
    const room = limits.callEditChars - editChars(edits);

    // opencode asks with the whole file, but then reports only the passage.
    const asked = isPassage ? earlier.find((edit) => edit.path === path && edit.scope === "file") : undefined;
    edits.push(asked ?? toEdit(path, oldText, raw(part.newText), isPassage ? "passage" : "file", room));
  }
  return edits;
}

/** The edits of a call after an update. `passage` is the start of the text that it was told to replace. */
export function updateEdits(earlier: Edit[], update: Fields, kind: string, passage: string): Edit[] {
  const parts = list(update.content).filter((part) => part.type === "diff");
  if (parts.length > 0) return reportedEdits(parts, passage, earlier);
  if (earlier.some((edit) => edit.scope !== "written")) return earlier;

  // For a write that needs no approval, opencode sends no diff: first the content, and then whether the file was new.
  const input = fields(update.rawInput);
  const path = relative(input.filePath ?? input.file_path);
  if (kind === "edit" && path && typeof input.content === "string") {
    return [toEdit(path, "", input.content, "written", limits.callEditChars)];
  }

  const wasNew = fields(fields(update.rawOutput).metadata).exists === false;
  return wasNew ? earlier.map((edit) => ({ ...edit, scope: "file" })) : earlier;
}
