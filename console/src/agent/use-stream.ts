import { useEffect } from "preact/hooks";
import { backoff } from "../api/backoff";
import { hasCode } from "../api/errors";

export interface Stream {
  /** Goes on from where the last call left off. It resolves if nothing more will come. */
  read(signal: AbortSignal): Promise<void>;
  onError(error: unknown): void;
}

async function readWithRetries(stream: Stream, signal: AbortSignal): Promise<void> {
  for (let failures = 0; !signal.aborted; failures++) {
    try {
      return await stream.read(signal);
    } catch (error) {
      if (signal.aborted) return;
      stream.onError(error);
      if (hasCode(error, 403, 410)) return;
    }
    await backoff(failures);
  }
}

/** Reads while the tab is visible. A browser allows six connections to a host across all its tabs. */
export function useStream(stream: Stream | undefined): void {
  useEffect(() => {
    if (!stream) return;
    let reading = new AbortController();

    const readIfVisible = () => {
      reading.abort();
      reading = new AbortController();
      if (!document.hidden) void readWithRetries(stream, reading.signal);
    };

    readIfVisible();
    document.addEventListener("visibilitychange", readIfVisible);
    return () => {
      document.removeEventListener("visibilitychange", readIfVisible);
      reading.abort();
    };
  }, [stream]);
}

/** Makes `draw` run at most once a frame, and not once `signal` has been aborted. */
export function oncePerFrame(signal: AbortSignal, draw: () => void): () => void {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      if (!signal.aborted) draw();
    });
  };
}
