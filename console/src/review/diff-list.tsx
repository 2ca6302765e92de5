// Every file of a patch in one virtual list, with the comments under their lines.

import { ChevronDown } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { indexAfterKey } from "../ui/list-keys";
import { anchorAt, linesAt, type Place } from "./anchor";
import type { PlacedComment } from "./comment";
import { CommentCard } from "./comment-card";
import { DiffLine, FileHeader, FileTitle, Note } from "./diff-row";
import type { LineRow, Row } from "./rows";
import { extendPlace, placeOf } from "./selection";
import type { CommentStore } from "./use-comments";
import { useRovingList } from "./use-roving-list";

/** As in the style sheet. A row that has wrapped or has comments is measured. */
const HEIGHTS = { file: 36, note: 24, line: 20 };
/** How many rows the title at the top can hide. */
const COVERED_ROWS = 2;

/** A request to scroll to a file. Each is a new object, so that the same file can be asked for twice. */
export interface Jump {
  path: string;
  takesFocus?: boolean;
}

export interface DiffListProps {
  rows: Row[];
  collapsed: ReadonlySet<string>;
  /** Those of this diff. */
  comments: PlacedComment[];
  store: CommentStore;
  jump?: Jump;
  onToggle: (path: string) => void;
  /** Tells which file is being read. */
  onCurrent: (path: string | undefined) => void;
  /** Absent where the person cannot comment. */
  onComment?: (place: Place) => void;
}

export function DiffList(props: DiffListProps): VNode {
  const { rows, collapsed, comments, store, jump, onToggle, onCurrent, onComment } = props;
  const edited = store.editing?.isInList ? undefined : comments.find(({ id }) => id === store.editing?.id);
  const editedLine = edited?.place?.hunk.lines[edited.place.last];
  const editedIndex = useMemo(
    () => (editedLine ? rows.findIndex((row) => row.type === "line" && row.line === editedLine) : -1),
    [rows, editedLine],
  );

  const { scroller, list, cursor, setCursor, focus } = useRovingList(rows, (row) => HEIGHTS[row.type], editedIndex);
  const [selection, setSelection] = useState<{ start: Place; place: Place }>();

  const marked = selection?.place ?? edited?.place;
  const markedLines = useMemo(() => new Set(marked && linesAt(marked)), [marked]);

  // A file near the end cannot reach the top, so the one that was asked for counts while its title is in sight.
  const items = list.getVirtualItems();
  const { startIndex = 0, endIndex = 0 } = list.range ?? {};
  const isAskedFor = (row: Row) => row.type === "file" && row.file.path === jump?.path;
  const top = rows[startIndex];
  const current = rows.slice(startIndex, endIndex + 1).find(isAskedFor) ?? top;
  const currentPath = current?.file.path;
  useEffect(() => onCurrent(currentPath), [onCurrent, currentPath]);

  const lastJump = useRef<Jump>(undefined);
  useLayoutEffect(() => {
    if (jump === lastJump.current) return;
    lastJump.current = jump;

    const index = rows.findIndex(isAskedFor);
    if (index < 0) return;
    list.scrollToIndex(index, { align: "start" });
    (jump?.takesFocus ? focus : setCursor)(index);
  });

  function onKeyDown(event: KeyboardEvent) {
    const isOnCursor = event.target instanceof HTMLElement && event.target.hasAttribute("data-cursor");
    if (!isOnCursor || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") setSelection(undefined);

    const target = indexAfterKey(event.key, cursor, rows.length);
    if (target === undefined) return;
    event.preventDefault();

    const row = rows[cursor];
    if (event.shiftKey && onComment && row?.type === "line") {
      const start = selection?.start ?? placeOf(row);
      const place = extendPlace(start, rows[target]);
      if (!place) return;
      setSelection({ start, place });
    } else {
      setSelection(undefined);
    }

    focus(target);
    list.scrollToIndex(target < cursor ? Math.max(0, target - COVERED_ROWS) : target);
  }

  function startComment(row: LineRow, event: MouseEvent) {
    setSelection(undefined);

    const extended = event.shiftKey && edited?.place ? extendPlace(edited.place, row) : undefined;
    if (edited && extended) {
      store.change(edited.id, { anchor: anchorAt(extended) });
      scroller.current?.querySelector("textarea")?.focus({ preventScroll: true });
      return;
    }

    const isInSelection = selection && markedLines.has(row.line);
    onComment?.(isInSelection ? selection.place : placeOf(row));
  }

  function drawRow(row: Row, index: number) {
    const isCursor = index === cursor;
    if (row.type === "note") return <Note text={row.text} isCursor={isCursor} />;
    if (row.type === "file") {
      const { path } = row.file;
      return (
        <FileHeader
          file={row.file}
          isCursor={isCursor}
          isCollapsed={collapsed.has(path)}
          onToggle={() => onToggle(path)}
        />
      );
    }

    const below = comments.filter(({ place }) => place?.hunk.lines[place.last] === row.line);
    return (
      <>
        <DiffLine
          row={row}
          isCursor={isCursor}
          isSelected={markedLines.has(row.line)}
          onComment={onComment && ((event) => startComment(row, event))}
        />
        {below.map((comment) => (
          <CommentCard
            key={comment.id}
            comment={comment}
            store={store}
            isEditing={comment === edited}
            onEdit={() => store.edit({ id: comment.id })}
            onLeave={() => focus(index)}
          />
        ))}
      </>
    );
  }

  return (
    <div class="review-diff" role="region" aria-label="Diff" ref={scroller} onKeyDown={onKeyDown}>
      <div class="review-rows" style={{ height: `${list.getTotalSize()}px` }}>
        {top && top.type !== "file" && (
          <div class="review-file pinned" aria-hidden="true">
            <ChevronDown />
            <FileTitle file={top.file} />
          </div>
        )}
        {items.map(({ key, index, start }) => (
          <div
            key={key}
            class="review-row"
            data-index={index}
            ref={list.measureElement}
            style={{ top: `${start}px` }}
            onFocusIn={() => index !== cursor && setCursor(index)}
          >
            {drawRow(rows[index]!, index)}
          </div>
        ))}
      </div>
    </div>
  );
}
