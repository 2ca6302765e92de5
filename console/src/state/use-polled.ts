import { useEffect, useState } from "preact/hooks";
import { hasCode } from "../api/errors";
import { withDeadline } from "./deadline";
import { limits } from "./limits";

export type Load<T> = (signal: AbortSignal) => Promise<T>;

export interface Polled<T> {
  /** The last value that was loaded. It stays when a later try fails. */
  value?: T;
  /** Why the latest try failed, if it did. */
  error?: unknown;
  reload: () => void;
}

export interface PollOptions {
  /** When it changes, the value is loaded again. The old one stays meanwhile, so that a reader keeps their place. */
  version?: string;
  /** Where there is no interval, the wait after a failure that may pass. */
  retryMs?: number;
  /** A request that hangs would otherwise leave an old value on the page with no word of it. */
  timeoutMs?: number;
}

/**
 * Runs `load` now, and again `intervalMs` after each answer while the page is visible. Another `load` starts from
 * nothing, so wrap it in `useCallback`. With no `load` it does nothing, and with no interval it loads once.
 */
export function usePolled<T>(
  load: Load<T> | undefined,
  intervalMs: number | undefined,
  { version, retryMs, timeoutMs = limits.pollTimeoutMs }: PollOptions = {},
): Polled<T> {
  const [result, setResult] = useState<{ from: Load<T>; value?: T; error?: unknown }>();
  const [round, setRound] = useState(0);

  useEffect(() => {
    if (!load) return;
    const stop = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;

    async function poll(load: Load<T>) {
      try {
        const value = await withDeadline((deadline) => load(AbortSignal.any([stop.signal, deadline])), timeoutMs);
        if (stop.signal.aborted) return;
        setResult({ from: load, value });
        schedule(load, intervalMs);
      } catch (error) {
        if (stop.signal.aborted) return;
        setResult((last) => ({ from: load, value: last?.from === load ? last.value : undefined, error }));
        schedule(load, intervalMs ?? (hasCode(error, 403, 410) ? undefined : retryMs));
      }
    }

    function schedule(load: Load<T>, delayMs: number | undefined) {
      if (delayMs === undefined) return;
      timer = setTimeout(() => (document.hidden ? schedule(load, delayMs) : void poll(load)), delayMs);
    }

    void poll(load);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [load, intervalMs, version, retryMs, timeoutMs, round]);

  const current = result?.from === load ? result : undefined;
  return { value: current?.value, error: current?.error, reload: () => setRound((round) => round + 1) };
}
