import { useEffect, useState } from "preact/hooks";

export interface Refreshed<T> {
  value?: T;
  /** Of the latest load. There may still be a value from an earlier one. */
  error?: unknown;
  reload: () => void;
}

type Load<T> = (signal: AbortSignal) => Promise<T>;

/**
 * Loads again whenever `version` changes, and `intervalMs` after each answer. The old value stays meanwhile, so that a
 * reader keeps their place. Another `load` starts from nothing, so wrap it in `useCallback`.
 */
export function useRefreshed<T>(load: Load<T>, version: string | undefined, intervalMs?: number): Refreshed<T> {
  const [result, setResult] = useState<{ from: Load<T>; value?: T; error?: unknown }>();
  const [round, setRound] = useState(0);

  useEffect(() => {
    if (version === undefined) return;

    const stop = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;

    async function run() {
      try {
        const value = await load(stop.signal);
        if (!stop.signal.aborted) setResult({ from: load, value });
      } catch (error) {
        if (stop.signal.aborted) return;
        setResult((old) => ({ from: load, value: old?.from === load ? old.value : undefined, error }));
      }
      if (intervalMs && !stop.signal.aborted) timer = setTimeout(() => void run(), intervalMs);
    }

    void run();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [load, version, intervalMs, round]);

  const current = version !== undefined && result?.from === load ? result : undefined;
  return { value: current?.value, error: current?.error, reload: () => setRound((round) => round + 1) };
}
