import { useEffect, useState } from "preact/hooks";

/** A request that hangs would otherwise leave an old value on the page with no word of it. */
const TIMEOUT_MS = 15_000;

export type Load<T> = (signal: AbortSignal) => Promise<T>;

export interface Polled<T> {
  /** The last value that was loaded. It stays when a later try fails. */
  value?: T;
  /** Why the latest try failed, if it did. */
  error?: unknown;
  reload: () => void;
}

/**
 * Runs `load` now, and again `intervalMs` after each answer while the page is visible. Wrap it in `useCallback`.
 * With no `load` it does nothing, and with no interval it loads once.
 */
export function usePolled<T>(load: Load<T> | undefined, intervalMs: number | undefined): Polled<T> {
  const [result, setResult] = useState<{ from: Load<T>; value?: T; error?: unknown }>();
  const [round, setRound] = useState(0);

  useEffect(() => {
    if (!load) return;
    const stop = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;

    async function poll(load: Load<T>) {
      try {
        const value = await load(AbortSignal.any([stop.signal, AbortSignal.timeout(TIMEOUT_MS)]));
        if (stop.signal.aborted) return;
        setResult({ from: load, value });
      } catch (error) {
        if (stop.signal.aborted) return;
        setResult((last) => ({ from: load, value: last?.from === load ? last.value : undefined, error }));
      }
      schedule(load);
    }

    function schedule(load: Load<T>) {
      if (intervalMs === undefined) return;
      timer = setTimeout(() => (document.hidden ? schedule(load) : void poll(load)), intervalMs);
    }

    void poll(load);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [load, intervalMs, round]);

  const current = result?.from === load ? result : undefined;
  return { value: current?.value, error: current?.error, reload: () => setRound((round) => round + 1) };
}
