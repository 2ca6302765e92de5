// Which lines a click or a key chooses for a comment.

import type { Place } from "./anchor";
import { limits } from "./limits";
import type { LineRow, Row } from "./rows";

export function placeOf({ file, hunk, line }: LineRow): Place {
  const index = hunk.lines.indexOf(line);
  return { file, hunk, first: index, last: index };
}

/** From a place to a row on either side of it. Absent if no comment can span that. */
export function extendPlace(place: Place, row: Row | undefined): Place | undefined {
  if (row?.type !== "line" || row.hunk !== place.hunk) return undefined;

  const index = row.hunk.lines.indexOf(row.line);
  const first = Math.min(place.first, index);
  const last = index < place.first ? place.last : index;
  return last - first < limits.commentLines ? { ...place, first, last } : undefined;
}
