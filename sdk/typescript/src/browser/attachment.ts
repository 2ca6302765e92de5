// One session's terminal, kept up through broken connections as docs/reference/attach.md describes. Node.js and
// browsers share it, and differ only in how they open a socket.
import type { ServerFrame } from "../generated/wire.js";
import { Deferred } from "./deferred.js";
import { InputLog } from "./input-log.js";

export const SUBPROTOCOL = "v1.ptyard.dev";

const CLOSE_TOO_LARGE = 1009;
const CLOSE_REVOKED = 4403;
const CLOSE_LOST = 4410;
const FRAME_BYTES = 64 * 1024;
const MAX_PENDING_INPUT = 8 * 1024 * 1024;
const MAX_OUTPUT_BACKLOG = 4 * 1024 * 1024;
const DEFAULT_RETRIES = 16;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;

export interface Size {
  cols: number;
  rows: number;
}

export interface AttachOptions {
  /**
   * Write these bytes to a terminal. A snapshot resets and redraws it. Return a promise if that takes time: while
   * more than 4 MiB wait, the connection is dropped, and it is resumed once they are drawn.
   */
  onOutput: (data: Uint8Array, isSnapshot: boolean) => unknown;
  /** The terminal's size, which another writer may have set. */
  onResize?: (size: Size) => void;
  onState?: (state: "connected" | "reconnecting", cause?: unknown) => void;
  /** Something to tell a person, such as that a drain is waiting. An empty one takes the last back. */
  onNotice?: (message: string) => void;
  /** Attach to this session only. That never wakes a workspace. Default: the current one. */
  sessionId?: string;
  /** With `sessionId`: an earlier attachment's `offset`, to go on from there with no snapshot. */
  offset?: number;
  /** The size to ask for. */
  size?: Size;
  /** Only watch. `write` and `resize` then do nothing. */
  readOnly?: boolean;
  /** How often in a row it tries to connect again before it gives up. Default: 16, which takes about a minute. */
  retries?: number;
}

export type AttachEnd =
  | { reason: "exited"; exitCode: number | null; signal?: string }
  /** The session went with its pod, the caller's rights were revoked, or `close` was called. */
  | { reason: "lost" | "revoked" | "closed" }
  /** It could not connect, or a callback threw. */
  | { reason: "failed"; error: unknown };

/** The part of a WebSocket that is used. Binary frames must come as ArrayBuffers. */
export interface Socket {
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  addEventListener(type: "close", listener: (event: { code: number; reason: string }) => void): void;
  send(data: string | Uint8Array<ArrayBuffer>): void;
  close(): void;
}

/** An error's `code`, if it has one, is taken as an HTTP status. */
export type OpenSocket = (query: Record<string, string>) => Promise<Socket>;

export class Attachment {
  private readonly clientId = randomId();
  private readonly input = new InputLog();
  private readonly connection = new Deferred<void>();
  private readonly end = new Deferred<AttachEnd>();
  private socket?: Socket;
  private size?: Size;
  private session?: string;
  private received?: number;
  /** Counts the tries to connect, so that a socket which opens after a later try began is dropped. */
  private attempt = 0;
  private isGreeted = false;
  private hasEnded = false;
  private isCatchingUp = false;
  private backlog = 0;
  private failures = 0;
  private timer?: ReturnType<typeof setTimeout>;

  /** Unless it `retriesFirstConnection`, only a connection that once worked is made again. @internal */
  constructor(
    private readonly open: OpenSocket,
    private readonly options: AttachOptions,
    private readonly policy: { retriesFirstConnection: boolean },
  ) {
    this.size = options.size;
    this.session = options.sessionId;
    if (this.session !== undefined) this.received = options.offset;
    void this.connect();
  }

  /** Known once it has connected. It never changes: the next session needs a new attachment. */
  get sessionId(): string | undefined {
    return this.session;
  }

  /** How far into the session's output `onOutput` has got. It is absent while a snapshot is due. */
  get offset(): number | undefined {
    return this.received;
  }

  /** Resolves at the first connection, and rejects if there never is one. */
  get connected(): Promise<void> {
    return this.connection.promise;
  }

  /** Says why it is over. It never rejects. */
  get ended(): Promise<AttachEnd> {
    return this.end.promise;
  }

  /** Types exactly once, also while the connection is down. It throws, and types nothing, if 8 MiB would be waiting. */
  write(data: string | Uint8Array): void {
    if (this.hasEnded || this.options.readOnly) return;

    const bytes = typeof data === "string" ? new TextEncoder().encode(data) : new Uint8Array(data);
    if (this.input.length + bytes.length > MAX_PENDING_INPUT) {
      throw new RangeError("at most 8 MiB of input can wait for the terminal");
    }

    this.input.add(bytes);
    if (this.isGreeted) this.transmit([bytes]);
  }

  /** Asks for a size. `onResize` tells what it becomes. */
  resize({ cols, rows }: Size): void {
    this.size = { cols, rows };
    if (this.isGreeted) this.sendSize();
  }

  /** Drops the connection and resumes at once. That is for a caller who knows that the network was away. */
  reconnect(): void {
    if (this.hasEnded || this.isCatchingUp) return;

    clearTimeout(this.timer);
    this.disconnect();
    this.guarded(() => this.options.onState?.("reconnecting"));
    void this.connect();
  }

  /** Detaches. The session goes on, and input that the server has not yet got is dropped. */
  close(): void {
    this.finish({ reason: "closed" });
  }

  private async connect(): Promise<void> {
    if (this.hasEnded) return;
    const requestedSize = this.size;
    const attempt = ++this.attempt;

    let socket: Socket;
    try {
      socket = await this.open(this.query());
    } catch (error) {
      if (attempt === this.attempt) this.refused(error);
      return;
    }
    if (this.hasEnded || attempt !== this.attempt) return socket.close();

    // A socket that has been dropped may still deliver what it had received.
    this.socket = socket;
    socket.addEventListener("message", ({ data }) => {
      if (this.socket === socket) this.guarded(() => this.receive(data, requestedSize));
    });
    socket.addEventListener("close", ({ code, reason }) => {
      if (this.socket === socket) this.closed(code, reason);
    });
  }

  private query(): Record<string, string> {
    const query: Record<string, string> = {};
    if (this.session !== undefined) query.sessionId = this.session;
    if (this.received !== undefined) query.offset = String(this.received);
    if (this.options.readOnly) return query;

    query.clientId = this.clientId;
    if (this.size) {
      query.cols = String(this.size.cols);
      query.rows = String(this.size.rows);
    }
    return query;
  }

  private receive(data: unknown, requestedSize: Size | undefined): void {
    if (typeof data !== "string") {
      const bytes = new Uint8Array(data as ArrayBuffer);
      if (this.received !== undefined) this.received += bytes.length;
      return this.draw(bytes, false);
    }

    const frame = JSON.parse(data) as ServerFrame;
    switch (frame.type) {
      case "hello":
        return this.greeted(frame, requestedSize);
      case "snapshot":
        this.received = frame.offset;
        return this.draw(new TextEncoder().encode(frame.data), true);
      case "resize":
        return this.options.onResize?.({ cols: frame.cols, rows: frame.rows });
      case "ack":
        return this.input.acknowledge(frame.inputOffset);
      case "error":
      case "notice":
        return this.options.onNotice?.(frame.message);
      case "exit":
        return this.finish({ reason: "exited", exitCode: frame.exitCode, signal: frame.signal ?? undefined });
    }
  }

  private greeted(hello: Extract<ServerFrame, { type: "hello" }>, requestedSize: Size | undefined): void {
    this.session = hello.sessionId;
    // Another offset means that a snapshot follows, and only that makes it ours.
    if (hello.offset !== this.received) this.received = undefined;
    this.isGreeted = true;
    this.failures = 0;

    if (this.size !== requestedSize) this.sendSize();
    this.input.acknowledge(hello.inputOffset ?? 0);
    this.transmit(this.input.pending);

    this.connection.resolve();
    this.options.onResize?.({ cols: hello.cols, rows: hello.rows });
    this.options.onState?.("connected");
  }

  /** A browser acknowledges output however far behind the page is, so hanging up is the only way to hold it back. */
  private draw(bytes: Uint8Array, isSnapshot: boolean): void {
    const drawing = this.options.onOutput(bytes, isSnapshot);
    if (!(drawing instanceof Promise)) return;

    this.backlog += bytes.length;
    drawing.then(
      () => this.drawn(bytes.length),
      (error: unknown) => this.finish({ reason: "failed", error }),
    );
    if (this.backlog > MAX_OUTPUT_BACKLOG) {
      this.isCatchingUp = true;
      this.disconnect();
    }
  }

  private drawn(length: number): void {
    this.backlog -= length;
    if (this.isCatchingUp && this.backlog === 0) {
      this.isCatchingUp = false;
      void this.connect();
    }
  }

  private transmit(chunks: readonly Uint8Array<ArrayBuffer>[]): void {
    for (const chunk of chunks) {
      for (let at = 0; at < chunk.length; at += FRAME_BYTES) this.socket?.send(chunk.subarray(at, at + FRAME_BYTES));
    }
    this.input.markSent();
  }

  private sendSize(): void {
    if (this.size && !this.options.readOnly) this.socket?.send(JSON.stringify({ type: "resize", ...this.size }));
  }

  private refused(error: unknown): void {
    const status = statusOf(error);
    if (this.session !== undefined && (status === 404 || status === 410)) return this.finish({ reason: "lost" });
    if (status >= 400 && status < 500 && status !== 429) return this.finish({ reason: "failed", error });
    this.retry(error);
  }

  /** An exit ends the attachment before its close code comes, so a 1000 here is some proxy's. */
  private closed(code: number, reason: string): void {
    this.disconnect();
    if (code === CLOSE_LOST) return this.finish({ reason: "lost" });
    if (code === CLOSE_REVOKED) return this.finish({ reason: "revoked" });

    const error = new Error(reason || `the connection closed with code ${code}`);
    if (code === CLOSE_TOO_LARGE) return this.finish({ reason: "failed", error });
    this.retry(error);
  }

  private retry(error: unknown): void {
    if (this.hasEnded) return;

    const mayRetry = this.session !== undefined || this.policy.retriesFirstConnection;
    const retries = mayRetry ? (this.options.retries ?? DEFAULT_RETRIES) : 0;
    if (this.failures >= retries) return this.finish({ reason: "failed", error });

    const pause = Math.min(FIRST_PAUSE_MS * 2 ** this.failures, LONGEST_PAUSE_MS);
    this.failures += 1;
    this.timer = setTimeout(() => void this.connect(), pause * (0.75 + Math.random() / 2));
    this.guarded(() => this.options.onState?.("reconnecting", error));
  }

  /** Going on after a callback has thrown would leave a hole in its output. */
  private guarded(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.finish({ reason: "failed", error });
    }
  }

  private disconnect(): void {
    this.socket?.close();
    this.socket = undefined;
    this.isGreeted = false;
  }

  private finish(end: AttachEnd): void {
    this.hasEnded = true;
    clearTimeout(this.timer);
    this.disconnect();

    this.connection.reject(end.reason === "failed" ? end.error : new Error(`the attachment ended as "${end.reason}"`));
    this.end.resolve(end);
  }
}

function statusOf(error: unknown): number {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === "number" ? code : 0;
}

/** `crypto.randomUUID` is missing on a page that is served over plain HTTP. */
function randomId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
