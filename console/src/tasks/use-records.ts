import type { Task } from "@ptyard/sdk/web";
import { useEffect, useState } from "preact/hooks";
import { taskOf } from "../api/client";
import { hasCode } from "../api/errors";
import { useHandle } from "../api/use-handle";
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
  const owner = workspace?.metadata.uid;
  const [result, setResult] = useState<{ owner?: string; value?: T; error?: string }>();

  const hasStarted = Boolean(task.status?.workspace);
  const mustExist = hasVerdict(task) && Boolean(attempts);
  const isLive = isUnderWay(task);
  const progress = [run, attempts, reason, workspace?.status?.phase].join();

  useEffect(() => {
    if (!hasStarted) return;

    const stop = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;

    async function load() {
      let again = isLive;
      try {
        const value = await read(handle, stop.signal);
        if (stop.signal.aborted) return;
        setResult({ owner, value });
      } catch (error) {
        if (stop.signal.aborted) return;
        if (hasCode(error, 404) && !mustExist) {
          setResult({ owner });
        } else {
          setResult((last) => ({
            owner,
            value: last?.owner === owner ? last?.value : undefined,
            error: messageOf(error),
          }));
          again = !hasCode(error, 403, 410);
        }
      }
      if (again) timer = setTimeout(() => void load(), limits.recordsRefreshMs);
    }

    void load();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [handle, read, owner, hasStarted, mustExist, isLive, progress]);

  if (!hasStarted) return { isLoading: false };
  if (!result || result.owner !== owner) return { isLoading: true };
  return { isLoading: false, value: result.value, error: result.error };
}
