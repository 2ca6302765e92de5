// A comment that has not been sent, and where it belongs in the diff of the moment.

import { type Anchor, anchorAt, locate, type Place } from "./anchor";
import type { FileDiff } from "./patch";

/** Where a diff's paths start: a task's own in its repository, and any other in `/workspace`. */
export type Root = "workspace" | "repository";

export interface Comment {
  id: string;
  /** The turn in whose diff it was written. Absent for the diff of all changes. */
  turn?: number;
  root: Root;
  anchor: Anchor;
  text: string;
}

/** Its anchor has the current path and numbers, if its lines were found. */
export interface PlacedComment extends Comment {
  place?: Place;
  /** Its diff is at hand, and no longer has its lines. */
  isOutdated: boolean;
}

export interface DiffFiles {
  root: Root;
  files: FileDiff[];
}

/** A search reads the whole file, and would otherwise run for every comment at every key that is typed. */
const searches = new WeakMap<FileDiff[], Map<string, Pick<PlacedComment, "anchor" | "place">>>();

/** `diff` is that of the comment's turn, if it is at hand. */
export function placeComment(comment: Comment, diff: DiffFiles | undefined): PlacedComment {
  if (!diff) return { ...comment, isOutdated: false };

  const known = searches.get(diff.files) ?? new Map<string, Pick<PlacedComment, "anchor" | "place">>();
  searches.set(diff.files, known);

  const key = JSON.stringify(comment.anchor);
  let found = known.get(key);
  if (!found) {
    const place = locate(comment.anchor, diff.files);
    found = { place, anchor: place ? anchorAt(place) : comment.anchor };
    known.set(key, found);
  }

  return { ...comment, ...found, root: found.place ? diff.root : comment.root, isOutdated: !found.place };
}

export const hasText = (comment: Comment): boolean => comment.text.trim() !== "";

function isComment(value: unknown): value is Comment {
  const { id, text, anchor } = (value ?? {}) as Partial<Comment>;
  return typeof id === "string" && typeof text === "string" && Array.isArray(anchor?.lines);
}

/** Reads comments from the browser's storage, which may hold anything. */
export function parseComments(json: string): Comment[] {
  try {
    const values: unknown = JSON.parse(json);
    return Array.isArray(values) ? values.filter(isComment) : [];
  } catch {
    return [];
  }
}
