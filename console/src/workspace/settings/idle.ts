// Sleep and expiry count from the last use and not from the save, so a new time may have run out already.

import type { WorkspaceSpec } from "@ptyard/sdk/web";
import { hasPod, type Subject } from "../consequences";
import { inheritedBy, volumeOf } from "../spec";

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

function milliseconds(duration: string): number {
  let total = 0;
  for (const [, amount, unit = ""] of duration.matchAll(/([\d.]+)(ms|s|m|h)/g)) {
    total += Number(amount) * (UNIT_MS[unit] ?? 0);
  }
  return total;
}

function timesOf({ workspace, templates }: Subject, spec: WorkspaceSpec) {
  const inherited = inheritedBy(spec, templates);
  const canSleep = hasPod(workspace) && workspace.status?.volumeClaim && !volumeOf(spec, templates)?.ephemeral;

  return {
    ttl: spec.ttl ?? inherited?.ttl,
    idleTimeout: canSleep ? (spec.idleTimeout ?? inherited?.idleTimeout) : undefined,
  };
}

/** It leaves out how long ago the last use was, since a save goes ahead only while the accepted text still holds. */
export function overdueWarning(subject: Subject, next: WorkspaceSpec, now: number): string | undefined {
  const { workspace, task } = subject;
  const { lastUsedAt, phase } = workspace.status ?? {};
  if (!lastUsedAt || phase === "Expired" || task?.isRunning) return undefined;

  const before = timesOf(subject, workspace.spec);
  const after = timesOf(subject, next);
  const idleMs = now - Date.parse(lastUsedAt);

  for (const field of ["ttl", "idleTimeout"] as const) {
    const time = after[field];
    if (time === undefined || time === before[field] || milliseconds(time) > idleMs) continue;

    // The status is up to a minute behind, and only the pod knows whether it is in use.
    const unless = hasPod(workspace) ? ", unless it is in use right now" : "";
    return `Its last use was over ${time} ago, so it ${field === "ttl" ? "expires" : "falls asleep"} at once${unless}.`;
  }
  return undefined;
}
