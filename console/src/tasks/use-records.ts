import type { Task } from "@ptyard/sdk/web";
import { useCallback, useMemo } from "preact/hooks";
import { taskOf } from "../api/client";
import { hasCode } from "../api/errors";
import { useHandle } from "../api/use-handle";
import { usePolled } from "../state/use-polled";
import { messageOf } from "../text";
import type { Family } from "./family";
import { limits } from "./limits";
import { hasVerdict, isUnderWay } from "./state";

export interface Records<T> {
  isLoading: boolean;
  /** Absent before the first attempt. After an error, it is what was read last. */
  value?: T;
  error?: string;
}

/** Reads from a task's `log` routes, which wake nothing, and again whenever there may be news. `read` must be stable. */
export function useRecords<T>(family: Family, read: (task: Task, signal: AbortSignal) => Promise<T>): Records<T> {
  const { task, workspace } = family;
  const handle = useHandle(taskOf, task);
  const { run, attempts, reason } = task.status ?? {};

  // Records belong to the workspace, and a fresh retry replaces that.
  const source = useMemo(() => ({ handle, owner: workspace?.metadata.uid }), [handle, workspace?.metadata.uid]);
  const hasStarted = Boolean(task.status?.workspace);
  const mustExist = hasVerdict(task) && Boolean(attempts);

  const load = useCallback((signal: AbortSignal) => read(source.handle, signal), [source, read]);
  const { value, error } = usePolled(
    hasStarted ? load : undefined,
    isUnderWay(task) ? limits.recordsRefreshMs : undefined,
    {
      version: [run, attempts, reason, workspace?.status?.phase].join(),
      retryMs: attempts ? limits.recordsRefreshMs : undefined,
    },
  );

  if (!hasStarted || (hasCode(error, 404) && !mustExist)) return { isLoading: false };
  if (error !== undefined) return { isLoading: false, value, error: messageOf(error) };
  return { isLoading: value === undefined, value };
}
