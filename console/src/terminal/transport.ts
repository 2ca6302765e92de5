import { backoff } from "../api/backoff";
import { ApiError, getJson, openSocket, request } from "../api/http";
import type { Transport } from "./attachment";

/** Reaches one session of the Shell at `url`. Naming the session keeps every call from waking a workspace. */
export function shellTransport(url: string, sessionId: string, writable: boolean): Transport {
  return {
    open: (query) => openSocket(`${url}/${writable ? "attach" : "log/watch"}?${query.toString()}`),
    pause: backoff,
    async diagnose() {
      // These calls would wait for a pod, which the next socket can do as well.
      const patience = AbortSignal.timeout(5000);
      try {
        if (writable) await getJson(`${url}/attach/ticket`, patience);
        const screen = await request(`${url}/log/screen?sessionId=${encodeURIComponent(sessionId)}`, {
          signal: patience,
        });
        await screen.body?.cancel();
        if (screen.headers.has("x-ptyard-archived")) return new ApiError(410, "The session ended with its pod.");
      } catch (error) {
        if (error instanceof ApiError && !patience.aborted) return error;
      }
    },
  };
}
