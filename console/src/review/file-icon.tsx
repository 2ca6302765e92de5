import { FileDiff, FileMinus, FilePlus, FileSymlink } from "lucide-preact";
import type { VNode } from "preact";
import type { FileStatus } from "./patch";

const ICONS = {
  added: { Icon: FilePlus, tone: "good" },
  deleted: { Icon: FileMinus, tone: "bad" },
  renamed: { Icon: FileSymlink, tone: "active" },
  modified: { Icon: FileDiff, tone: "quiet" },
};

export function FileIcon({ status }: { status: FileStatus }): VNode {
  const { Icon, tone } = ICONS[status];
  return (
    <span class={`file-icon ${tone}`} role="img" aria-label={status} title={status}>
      <Icon />
    </span>
  );
}
