// The kinds of row in a review's list. Each has one control that the cursor can rest on.

import { ChevronDown, ChevronRight } from "lucide-preact";
import type { VNode } from "preact";
import { describeLines } from "./anchor";
import { DiffStat } from "./diff-stat";
import { FileIcon } from "./file-icon";
import { LineCode, LineNumbers } from "./line-code";
import type { FileDiff } from "./patch";
import type { LineRow } from "./rows";
import { visible } from "./segments";

const cursorProps = (isCursor: boolean) => ({ tabIndex: isCursor ? 0 : -1, "data-cursor": isCursor || undefined });

export function FileTitle({ file }: { file: FileDiff }): VNode {
  return (
    <>
      <FileIcon status={file.status} />
      <bdi class="grow">{visible(file.path)}</bdi>
      {file.added + file.removed > 0 && <DiffStat added={file.added} removed={file.removed} />}
    </>
  );
}

interface FileHeaderProps {
  file: FileDiff;
  isCursor: boolean;
  isCollapsed: boolean;
  onToggle: () => void;
}

export function FileHeader({ file, isCursor, isCollapsed, onToggle }: FileHeaderProps): VNode {
  return (
    <button
      type="button"
      class="review-file"
      aria-expanded={!isCollapsed}
      onClick={onToggle}
      {...cursorProps(isCursor)}
    >
      {isCollapsed ? <ChevronRight class="quiet" /> : <ChevronDown class="quiet" />}
      <FileTitle file={file} />
    </button>
  );
}

export function Note({ text, isCursor }: { text: string; isCursor: boolean }): VNode {
  return (
    <div class="diff-gap" {...cursorProps(isCursor)}>
      {text}
    </div>
  );
}

interface DiffLineProps {
  row: LineRow;
  isCursor: boolean;
  isSelected: boolean;
  /** Absent where the person cannot comment. */
  onComment?: (event: MouseEvent) => void;
}

export function DiffLine({ row, isCursor, isSelected, onComment }: DiffLineProps): VNode {
  const { file, hunk, line } = row;
  const numbers = <LineNumbers line={line} />;

  return (
    <div class={`diff-line ${line.kind}${isSelected ? " selected" : ""}`}>
      {onComment ? (
        <button
          type="button"
          class="diff-gutter"
          aria-label={`Comment on ${describeLines([line])}`}
          onClick={onComment}
          {...cursorProps(isCursor)}
        >
          {numbers}
        </button>
      ) : (
        <span class="diff-gutter" {...cursorProps(isCursor)}>
          {numbers}
        </span>
      )}
      <LineCode path={file.path} hunk={hunk} line={line} />
    </div>
  );
}
