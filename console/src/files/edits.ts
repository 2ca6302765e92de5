// Unsaved edits of files. They are drafts, so they outlast the page and the pod.

import { useMemo } from "preact/hooks";
import { draftKeys, readDraft, useDraft, writeDraft } from "../state/drafts";
import type { Edit } from "./contents";
import { editPrefix } from "./edit-prefix";
import { isWithin } from "./paths";
import type { Place } from "./place";

export function editKey({ route, path }: Place): string {
  return editPrefix(route) + path;
}

export function readEdit(place: Place): Edit | undefined {
  return parse(readDraft(editKey(place)));
}

export function writeEdit(place: Place, edit: Edit | undefined): void {
  writeDraft(editKey(place), edit ? JSON.stringify(edit) : "");
}

export function useEdit(place: Place): Edit | undefined {
  const [json] = useDraft(editKey(place));
  return useMemo(() => parse(json), [json]);
}

/** The files with unsaved edits at or below a place. */
export function editedPaths(place: Place): string[] {
  const prefix = editPrefix(place.route);
  const paths = draftKeys(prefix).map((key) => key.slice(prefix.length));
  return paths.filter((path) => place.path === "" || isWithin(path, place.path)).sort();
}

/** Where each of those files is once the place has been renamed to `to`. */
export function renamedEdits(place: Place, to: string): { from: Place; to: Place }[] {
  return editedPaths(place).map((path) => ({
    from: { ...place, path },
    to: { ...place, path: to + path.slice(place.path.length) },
  }));
}

function parse(json: string): Edit | undefined {
  return json ? (JSON.parse(json) as Edit) : undefined;
}
