import { ChevronDown, ChevronRight, MessageSquare } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { count } from "../text";
import { indexAfterKey } from "../ui/list-keys";
import type { PlacedComment } from "./comment";
import { DiffStat } from "./diff-stat";
import { FileIcon } from "./file-icon";
import type { FileDiff } from "./patch";
import { visible } from "./segments";
import { toggled } from "./toggled";
import { toTreeRows, type TreeRow } from "./tree";
import { useRovingList } from "./use-roving-list";

const ROW_HEIGHT = 28;
const INDENT = 12;
/** Deeper rows are not indented further, so that their names keep some room. */
const MAX_INDENTS = 6;

interface FileTreeProps {
  files: FileDiff[];
  comments: PlacedComment[];
  /** The path of the file that is being read. */
  current?: string;
  onOpen: (path: string) => void;
}

export function FileTree({ files, comments, current, onOpen }: FileTreeProps): VNode {
  const [closed, setClosed] = useState<ReadonlySet<string>>(new Set());
  const rows = useMemo(() => toTreeRows(files, closed), [files, closed]);
  const { scroller, list, cursor, focus } = useRovingList(rows, () => ROW_HEIGHT);

  const currentIndex = useMemo(() => rows.findIndex((row) => row.path === current), [rows, current]);
  useEffect(() => {
    if (currentIndex >= 0 && !scroller.current?.matches(":focus-within")) list.scrollToIndex(currentIndex);
  }, [list, scroller, currentIndex]);

  function activate(row: TreeRow, index: number) {
    focus(index);
    if (row.file) onOpen(row.path);
    else setClosed(toggled(closed, row.path));
  }

  function onKeyDown(event: KeyboardEvent) {
    const row = rows[cursor];
    if (!row || event.altKey || event.ctrlKey || event.metaKey) return;

    const foldKey = closed.has(row.path) ? "ArrowRight" : "ArrowLeft";
    if (event.key === "Enter" || event.key === " " || (!row.file && event.key === foldKey)) {
      event.preventDefault();
      activate(row, cursor);
      return;
    }

    const parent = () => rows.findLastIndex((other, index) => index < cursor && other.depth < row.depth);
    const target = event.key === "ArrowLeft" ? parent() : indexAfterKey(event.key, cursor, rows.length);
    if (target === undefined || target < 0) return;

    event.preventDefault();
    focus(target);
    list.scrollToIndex(target);
  }

  function drawRow(index: number, start: number) {
    const row = rows[index]!;
    const isOpen = !closed.has(row.path);
    const Chevron = isOpen ? ChevronDown : ChevronRight;
    const showsCounts = (row.file !== undefined || !isOpen) && row.added + row.removed > 0;
    const commentCount = comments.filter(({ place }) => place && place.file === row.file).length;

    return (
      <div
        key={row.key}
        role="treeitem"
        title={visible(row.path)}
        aria-level={row.depth + 1}
        aria-expanded={row.file ? undefined : isOpen}
        aria-selected={index === currentIndex}
        tabIndex={index === cursor ? 0 : -1}
        data-cursor={index === cursor || undefined}
        style={{ top: `${start}px`, paddingLeft: `${8 + INDENT * Math.min(row.depth, MAX_INDENTS)}px` }}
        onClick={() => activate(row, index)}
      >
        {row.file ? <FileIcon status={row.file.status} /> : <Chevron class="quiet" />}
        <bdi class="grow clip">{visible(row.name)}</bdi>
        {commentCount > 0 && (
          <span class="review-tree-comments" role="img" aria-label={count(commentCount, "comment")}>
            <MessageSquare />
            {commentCount}
          </span>
        )}
        {showsCounts && <DiffStat added={row.added} removed={row.removed} />}
      </div>
    );
  }

  return (
    <div class="review-tree" ref={scroller}>
      <div role="tree" aria-label="Changed files" style={{ height: `${list.getTotalSize()}px` }} onKeyDown={onKeyDown}>
        {list.getVirtualItems().map(({ index, start }) => drawRow(index, start))}
      </div>
    </div>
  );
}
