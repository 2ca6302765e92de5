import { limits } from "./limits";

/** Gives up on a call to the page's server that takes too long, as every call does over a frozen connection. */
export function withDeadline<T>(
  call: (signal: AbortSignal) => Promise<T>,
  timeoutMs: number = limits.requestTimeoutMs,
): Promise<T> {
  const stop = new AbortController();

  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      reject(new DOMException("The server did not answer in time.", "TimeoutError"));
      stop.abort();
    }, timeoutMs);

    call(stop.signal)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}
