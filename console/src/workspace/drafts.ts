// What a person has typed in a workspace's panes and not sent. Once the workspace is deleted, no page leads to it.

import { count } from "../text";
import type { Subject } from "./consequences";
import { limits } from "./limits";
import { draftKey } from "./settings/draft-key";

export interface Drafts {
  keys: string[];
  /** How the dialog names them. */
  lost: string[];
}

/** Those of `allKeys` that belong to the workspace or to its conversations. */
export function draftsOf({ workspace, agents }: Subject, allKeys: string[]): Drafts {
  const { namespace, name } = workspace.metadata;
  const under = (prefix: string) => allKeys.filter((key) => key.startsWith(prefix));
  const ofConversations = (pane: string) => agents.flatMap((it) => under(`${pane}/${namespace}/${it.metadata.name}/`));

  const filePrefix = `file/${namespace}/${name}/`;
  const files = under(filePrefix);
  const settings = allKeys.filter((key) => key === draftKey(workspace));
  const prompts = ofConversations("agent");
  const comments = ofConversations("review");

  const lost: string[] = [];
  if (files.length > 0)
    lost.push(`Your unsaved edits of ${listPaths(files.map((key) => key.slice(filePrefix.length)))}.`);
  if (settings.length > 0) lost.push("Your unsaved changes to its settings.");
  if (prompts.some((key) => key.endsWith("/prompt"))) lost.push("The prompts that you have typed and not sent.");
  if (comments.length > 0) lost.push("The review comments that you have not sent.");

  return { keys: [...files, ...settings, ...prompts, ...comments], lost };
}

function listPaths(paths: string[]): string {
  const named = paths.toSorted().slice(0, limits.namedEdits);
  const others = paths.length - named.length;
  if (others > 0) named.push(count(others, "other file"));

  return new Intl.ListFormat("en").format(named);
}
