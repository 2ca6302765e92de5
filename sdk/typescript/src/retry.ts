import { TransportError, UnavailableError } from "./errors.js";

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 5000;

/** Whether the same call may well work a moment later, as when a replica of the gateway has stopped. */
export function isTransient(error: unknown): boolean {
  return error instanceof TransportError || error instanceof UnavailableError;
}

/** The pause is partly random, so that the clients of a replica that stopped do not all come back at once. */
export async function backOff(failures: number, signal: AbortSignal | undefined): Promise<void> {
  const pause = Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS);
  await sleep(pause * (0.75 + Math.random() / 2), signal);
  signal?.throwIfAborted();
}

/** It ends early at an abort. */
function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  if (signal?.aborted) return Promise.resolve();

  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
}

/** Only for a call that carries an id, by which the server knows a repeat. */
export async function withRetries<T>(
  retries: number,
  signal: AbortSignal | undefined,
  call: (isRepeat: boolean) => Promise<T>,
): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await call(failures > 0);
    } catch (error) {
      if (!isTransient(error) || failures >= retries) throw error;
    }
    await backOff(failures, signal);
  }
}
