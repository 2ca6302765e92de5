// Keeps something that was read from a workspace current.
//
// Every files call wakes a sleeping workspace. So each one that no person asked for comes after `checkAwake`.

import { messageOf } from "../text";

export interface Source {
  /** Rejects if the workspace has no pod, and wakes nothing. */
  checkAwake(signal: AbortSignal): Promise<void>;
  /** Resolves once changes are reported. It yields at each one, and finishes if it must be opened anew. */
  watch(signal: AbortSignal): Promise<AsyncIterable<unknown>>;
  refresh(signal: AbortSignal): Promise<void>;
  /** The wait before a refresh or another try. */
  pause(failures: number): Promise<void>;
}

export type Following = { state: "starting" | "live" | "away" } | { state: "broken"; cause: string };

/** Runs until `signal` aborts. */
export async function follow(
  source: Source,
  report: (following: Following) => void,
  signal: AbortSignal,
): Promise<void> {
  let failures = 0;
  while (!signal.aborted) {
    const attempt = new AbortController();
    const either = AbortSignal.any([signal, attempt.signal]);
    try {
      await followOnce(source, either, () => {
        failures = 0;
        report({ state: "live" });
      });
      if (!signal.aborted) report({ state: "starting" });
    } catch (error) {
      failures += 1;
      if (!signal.aborted) report({ state: "broken", cause: messageOf(error) });
    }

    attempt.abort();
    await source.pause(failures);
  }
}

async function followOnce(source: Source, signal: AbortSignal, onLive: () => void): Promise<void> {
  await source.checkAwake(signal);
  const changes = await source.watch(signal);

  // What happened before the watch was ready is not reported.
  await source.refresh(signal);
  signal.throwIfAborted();
  onLive();

  // A burst of changes costs one refresh, and one more if it goes on meanwhile.
  let isStale = false;
  let wake = () => {};
  async function listen() {
    const iterator = changes[Symbol.asyncIterator]();
    while (!(await iterator.next()).done) {
      isStale = true;
      wake();
    }
  }
  async function refreshWhenStale() {
    for (;;) {
      if (!isStale) await new Promise<void>((resolve) => (wake = resolve));
      await source.pause(0);
      signal.throwIfAborted();

      isStale = false;
      await source.checkAwake(signal);
      await source.refresh(signal);
    }
  }
  await Promise.race([listen(), refreshWhenStale()]);
}
