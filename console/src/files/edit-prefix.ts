/**
 * How the keys of a workspace's unsaved file edits begin. It has the workspace's name and not its uid, so that edits
 * outlast a workspace that is made anew.
 */
export function editPrefix({ namespace, name }: { namespace: string; name: string }): string {
  return `file/${namespace}/${name}/`;
}
