// One patch: its file tree beside its lines. Where there is no room for both, the tree opens over the lines.

import { ListTree } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import "../styles/review.css";
import { count } from "../text";
import { DiffList, type DiffListProps, type Jump } from "./diff-list";
import { FileTree } from "./file-tree";
import type { FileDiff } from "./patch";
import { toRows } from "./rows";
import { toggled } from "./toggled";

interface DiffBrowserProps extends Pick<DiffListProps, "comments" | "store" | "onComment"> {
  files: FileDiff[];
  /** The path to scroll to. */
  file?: string;
  onOpen: (path: string) => void;
}

function numberWidth(files: FileDiff[]): number {
  const lastLines = files.flatMap(({ hunks }) => hunks.at(-1)?.lines.at(-1) ?? []);
  const largest = Math.max(99, ...lastLines.flatMap((line) => [line.oldNumber ?? 0, line.newNumber ?? 0]));
  return String(largest).length;
}

export function DiffBrowser({ files, file, onOpen, ...commenting }: DiffBrowserProps): VNode {
  const [collapsed, setCollapsed] = useState<ReadonlySet<string>>(new Set());
  const [jump, setJump] = useState<Jump>();
  const [current, setCurrent] = useState<string>();
  const [isTreeOpen, setTreeOpen] = useState(false);

  const rows = useMemo(() => toRows(files, collapsed), [files, collapsed]);
  const digits = useMemo(() => numberWidth(files), [files]);

  useEffect(() => {
    if (file !== undefined) setJump((jump) => (jump?.path === file ? jump : { path: file }));
  }, [file]);

  function open(path: string) {
    if (collapsed.has(path)) setCollapsed(toggled(collapsed, path));
    setJump({ path, takesFocus: isTreeOpen });
    setTreeOpen(false);
    onOpen(path);
  }

  return (
    <div class="review-browser" style={{ "--diff-digits": String(digits) }}>
      <button
        type="button"
        class="review-tree-toggle"
        aria-expanded={isTreeOpen}
        onClick={() => setTreeOpen(!isTreeOpen)}
      >
        <ListTree />
        {isTreeOpen ? "Back to the diff" : `Browse ${count(files.length, "file")}`}
      </button>
      <div class={isTreeOpen ? "review-panes tree-open" : "review-panes"}>
        <FileTree files={files} comments={commenting.comments} current={current} onOpen={open} />
        <DiffList
          {...commenting}
          rows={rows}
          collapsed={collapsed}
          jump={jump}
          onToggle={(path) => setCollapsed(toggled(collapsed, path))}
          onCurrent={setCurrent}
        />
      </div>
    </div>
  );
}
