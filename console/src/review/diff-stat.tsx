import type { VNode } from "preact";
import "../styles/diff.css";
import type { Counts } from "./hunk";

export function DiffStat({ added, removed }: Counts): VNode {
  return (
    <span class="diff-stat">
      <span class="good">+{added.toLocaleString("en")}</span> <span class="bad">−{removed.toLocaleString("en")}</span>
    </span>
  );
}
