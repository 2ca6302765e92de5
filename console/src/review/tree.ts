// A patch's files as a tree, flattened for a virtual list. They stay in the patch's order.

import type { Counts } from "./hunk";
import type { FileDiff } from "./patch";

export interface TreeRow extends Counts {
  key: string;
  /** A folder's ends in a slash. */
  path: string;
  name: string;
  depth: number;
  /** Absent for a folder. */
  file?: FileDiff;
}

interface Folder extends Counts {
  path: string;
  children: (Folder | FileDiff)[];
}

const isFolder = (node: Folder | FileDiff): node is Folder => "children" in node;

function buildTree(files: FileDiff[]): Folder {
  const root: Folder = { path: "", children: [], added: 0, removed: 0 };
  const folders = new Map<string, Folder>();

  for (const file of files) {
    let parent = root;
    for (const name of file.path.split("/").slice(0, -1)) {
      const path = `${parent.path}${name}/`;
      let folder = folders.get(path);
      if (!folder) {
        folder = { path, children: [], added: 0, removed: 0 };
        folders.set(path, folder);
        parent.children.push(folder);
      }

      folder.added += file.added;
      folder.removed += file.removed;
      parent = folder;
    }
    parent.children.push(file);
  }
  return root;
}

/** Folders that hold only one other folder share its row. */
function innermost(folder: Folder): Folder {
  const [first, second] = folder.children;
  return first && !second && isFolder(first) ? innermost(first) : folder;
}

export function toTreeRows(files: FileDiff[], closed: ReadonlySet<string>): TreeRow[] {
  const rows: TreeRow[] = [];

  function visit(parent: Folder, depth: number) {
    for (const child of parent.children) {
      const node = isFolder(child) ? innermost(child) : child;
      const { path, added, removed } = node;
      const name = path.slice(parent.path.length).replace(/\/$/, "");

      rows.push({
        key: `${rows.length} ${path}`,
        path,
        name,
        depth,
        added,
        removed,
        file: isFolder(node) ? undefined : node,
      });
      if (isFolder(node) && !closed.has(path)) visit(node, depth + 1);
    }
  }

  visit(buildTree(files), 0);
  return rows;
}
