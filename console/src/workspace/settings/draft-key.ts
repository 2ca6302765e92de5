import type { Workspace } from "../../api/resources";

/** By UID, so that a later workspace of the same name does not get this one's unsaved settings. */
export function draftKey({ metadata }: Workspace): string {
  return `settings/${metadata.namespace}/${metadata.name}/${metadata.uid}`;
}
