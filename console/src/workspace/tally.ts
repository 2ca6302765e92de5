import type { Workspace } from "../api/resources";
import { workspaceState } from "../status";
import { count } from "../text";

const ORDER = ["Running", "Failed", "Unreachable", "Starting"];

/** Counts by the badges that the rows show. A workspace whose setup has failed still has the phase `Running`. */
export function tally(workspaces: Workspace[]): string {
  const counts = new Map(ORDER.map((label) => [label, 0]));
  for (const workspace of workspaces) {
    const { label } = workspaceState(workspace);
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }

  const states = [...counts].filter(([, number]) => number > 0);
  const parts = states.map(([label, number]) => `${number.toLocaleString("en")} ${label.toLowerCase()}`);
  return [count(workspaces.length, "workspace"), ...parts].join(" · ");
}
