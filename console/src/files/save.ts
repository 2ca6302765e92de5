// Writes an edit to its file, but never over a version that the person has not been told of.

import { type Files, PreconditionFailedError } from "@ptyard/sdk/web";
import { conflictOf, type Contents, type Edit, holds, versionOf } from "./contents";
import { limits } from "./limits";
import { sdkPath } from "./paths";
import { inTime, readContents } from "./remote";
import { fromEditor } from "./text-format";

export interface Outcome {
  isSaved: boolean;
  /** What the file holds now. */
  contents: Contents;
}

/** `overwrite` is the version that the person chose to replace. */
export async function saveEdit(files: Files, path: string, edit: Edit, overwrite?: string): Promise<Outcome> {
  const current = await readContents(files, path, undefined, limits.saveMs);
  if (holds(current, edit)) return { isSaved: true, contents: current };
  if (conflictOf(edit, current) && versionOf(current) !== overwrite) return { isSaved: false, contents: current };

  const exact = fromEditor(edit.text, edit.base);
  const precondition = current.kind === "missing" ? { ifAbsent: true } : { ifMatch: current.etag };
  try {
    const { etag } = await files.write(sdkPath(path), exact, { ...precondition, signal: inTime() });
    return { isSaved: true, contents: { kind: "text", etag, exact } };
  } catch (error) {
    if (!(error instanceof PreconditionFailedError)) throw error;
    return { isSaved: false, contents: await readContents(files, path) };
  }
}
