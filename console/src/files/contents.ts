// What a file holds, as far as the editor is concerned, and how that bears on unsaved edits.

import { bytes } from "../text";
import { limits } from "./limits";
import { toEditor } from "./text-format";

export type Contents =
  | { kind: "missing" }
  | { kind: "binary"; etag: string }
  /** `exact` has the file's own line ends. With `readOnly`, which says why, it may be only a likeness. */
  | { kind: "text"; etag: string; exact: string; readOnly?: string };

export interface Edit {
  /** The file's exact text when the editing began, or at the last save. */
  base: string;
  /** What the editor holds. */
  text: string;
}

export type Conflict = "changed" | "deleted";

export interface FileBytes {
  data: Uint8Array;
  etag: string;
  mode: string;
  truncated: boolean;
}

const ANY_WRITE_BIT = 0o222;

export function decode({ data, etag, mode, truncated }: FileBytes): Contents {
  if (data.includes(0)) return { kind: "binary", etag };

  const exact = new TextDecoder("utf-8", { ignoreBOM: true }).decode(data, { stream: truncated });
  const file = { kind: "text", etag, exact } as const;
  if (truncated) {
    return { ...file, readOnly: `This file is too large to edit. Only its first ${bytes(limits.editBytes)} is shown.` };
  }
  if (!isUtf8(data)) {
    return { ...file, readOnly: "This file is not UTF-8, so it cannot be edited here: saving would damage it." };
  }
  if ((parseInt(mode, 8) & ANY_WRITE_BIT) === 0) {
    return { ...file, readOnly: `This file is read-only: its mode is ${mode}.` };
  }
  return file;
}

/** It compares text, since an etag also changes with a `touch`, a rename or a new pod. */
export function conflictOf(edit: Edit, contents: Contents): Conflict | undefined {
  if (contents.kind === "missing") return "deleted";
  const isSame = contents.kind === "text" && !contents.readOnly && contents.exact === edit.base;
  return isSame ? undefined : "changed";
}

/** Whether the file has the edit already, as after a save whose answer was lost. */
export function holds(contents: Contents, edit: Edit): boolean {
  return contents.kind === "text" && !contents.readOnly && toEditor(contents.exact) === edit.text;
}

export function versionOf(contents: Contents): string {
  return contents.kind === "missing" ? "missing" : contents.etag;
}

function isUtf8(data: Uint8Array): boolean {
  try {
    new TextDecoder("utf-8", { fatal: true }).decode(data);
    return true;
  } catch {
    return false;
  }
}
