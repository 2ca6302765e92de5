// Unsaved edits of a workspace's files and settings. Once the workspace is deleted, no page leads to them.

import type { Workspace } from "../api/resources";
import { editPrefix } from "../files/edit-prefix";
import { count } from "../text";
import { limits } from "./limits";
import { draftKey } from "./settings/draft-key";

export interface Drafts {
  keys: string[];
  /** How the dialog names them. */
  lost: string[];
}

/** Those of `allKeys` that belong to the workspace. */
export function draftsOf(workspace: Workspace, allKeys: string[]): Drafts {
  const filePrefix = editPrefix(workspace.metadata);
  const files = allKeys.filter((key) => key.startsWith(filePrefix));
  const settings = allKeys.filter((key) => key === draftKey(workspace));

  const lost: string[] = [];
  const paths = files.map((key) => key.slice(filePrefix.length));
  if (paths.length > 0) lost.push(`Your unsaved edits of ${listPaths(paths)}.`);
  if (settings.length > 0) lost.push("Your unsaved changes to its settings.");

  return { keys: [...files, ...settings], lost };
}

function listPaths(paths: string[]): string {
  const named = paths.toSorted().slice(0, limits.namedEdits);
  const others = paths.length - named.length;
  if (others > 0) named.push(count(others, "other file"));

  return new Intl.ListFormat("en").format(named);
}
