// Follows a route's server-sent events over any number of connections.
import { type MaybeArchived, sourceOf } from "./archive.js";
import type { CallOptions } from "./call-options.js";
import { readEvents } from "./events.js";
import { backOff, isTransient } from "./retry.js";
import type { Response } from "./transport.js";

const DEFAULT_RETRIES = 28;

export interface FollowOptions extends CallOptions {
  /** How often in a row it tries to connect again. Default: 28, which takes about two minutes. */
  retries?: number;
  /** Is told each time that the server has answered, before the entries of that answer. */
  onOpen?: (source: MaybeArchived) => void;
  /** Is told why, each time that a connection failed and another will be tried. */
  onRetry?: (error: unknown) => void;
}

/** `open` must ask for what comes after the last event that was taken. @internal */
export async function* followEvents<T>(
  open: () => Promise<Response>,
  options: FollowOptions,
): AsyncGenerator<T, never> {
  const { retries = DEFAULT_RETRIES, signal } = options;

  let failures = 0;
  for (;;) {
    let response: Response | undefined;
    try {
      response = await open();
      failures = 0;
      options.onOpen?.(sourceOf(response));
      yield* readEvents<T>(response);
    } catch (error) {
      if (!isTransient(error) || failures >= retries) throw error;
      options.onRetry?.(error);
    } finally {
      response?.close();
    }
    await backOff(failures, signal);
    failures += 1;
  }
}
