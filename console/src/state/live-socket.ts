// One connection to `/live`: it gathers frames into batches, and notices when the server or the cluster falls silent.

import type { LiveFrame } from "./inventory";
import { limits } from "./limits";

interface Heartbeat {
  type: "heartbeat";
  reachable: boolean;
  message?: string;
}

export type Socket = Pick<WebSocket, "onmessage" | "onclose" | "close">;

export interface LiveOptions {
  /** An older `ptyard ui` sends none, so its silence means nothing. */
  expectsHeartbeats: boolean;
  /** Ends the connection. Nothing is reported after it. */
  signal: AbortSignal;
  onFrames(frames: LiveFrame[]): void;
  onReachable(reachable: boolean, message?: string): void;
}

/** Resolves when the socket has closed or has missed its heartbeats. */
export function followSocket(socket: Socket, options: LiveOptions): Promise<void> {
  return new Promise((resolve) => {
    let batch: LiveFrame[] = [];
    let batchTimer: ReturnType<typeof setTimeout> | undefined;
    let deadline: ReturnType<typeof setTimeout> | undefined;
    let hasReported = false;

    function flush() {
      const frames = batch;
      batch = [];
      clearTimeout(batchTimer);
      if (frames.length > 0 && !options.signal.aborted) options.onFrames(frames);
    }

    // A frozen peer never answers a close, so this does not wait for that event.
    function end() {
      clearTimeout(deadline);
      options.signal.removeEventListener("abort", end);
      socket.onmessage = null;
      socket.onclose = null;
      socket.close();
      flush();
      resolve();
    }

    function extendDeadline() {
      clearTimeout(deadline);
      if (options.expectsHeartbeats) deadline = setTimeout(end, limits.heartbeatDeadlineMs);
    }

    function report(reachable: boolean, message?: string) {
      hasReported = true;
      options.onReachable(reachable, message);
    }

    function receive(frame: LiveFrame | Heartbeat) {
      if (frame.type === "heartbeat") {
        report(frame.reachable, frame.message);
        return;
      }

      // A list shows that the cluster answers, and may come before the first heartbeat.
      if (!hasReported && (frame.type === "reset" || !options.expectsHeartbeats)) report(true);

      batch.push(frame);
      if (batch.length >= limits.frameBatchSize) flush();
      else if (batch.length === 1) batchTimer = setTimeout(flush, limits.frameBatchMs);
    }

    socket.onmessage = ({ data }: MessageEvent<string>) => {
      extendDeadline();
      receive(JSON.parse(data) as LiveFrame | Heartbeat);
    };
    socket.onclose = end;
    options.signal.addEventListener("abort", end);
    extendDeadline();
  });
}
