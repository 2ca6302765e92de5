// One session's stream, kept up through broken connections, as docs/reference/attach.md describes. It knows no DOM.

import { limits } from "../limits";
import { bytes } from "../text";
import { InputLog } from "./input-log";

export interface Size {
  cols: number;
  rows: number;
}

export type Link =
  { state: "connecting" | "connected" } | { state: "reconnecting"; cause?: string } | { state: "ended"; cause: string };

export type Socket = Pick<WebSocket, "onmessage" | "onclose" | "send" | "close">;

export interface Transport {
  open(query: URLSearchParams): Socket;
  /** Why a socket might be refused, which a browser does not tell. */
  diagnose(): Promise<{ code: number; message: string } | undefined>;
  pause(failures: number): Promise<void>;
}

export interface Display {
  write(data: string | Uint8Array, drawn: () => void): void;
  resize(size: Size): void;
  link(link: Link): void;
  warn(message: string): void;
  /** What the server wants a person to know, such as that a drain is waiting. An empty one withdraws the last. */
  notice(message: string): void;
}

type Frame =
  | ({ type: "hello"; offset: number; inputOffset?: number } & Size)
  | { type: "snapshot"; data: string; offset: number }
  | ({ type: "resize" } & Size)
  | { type: "ack"; inputOffset: number }
  | { type: "error" | "notice"; message: string }
  | { type: "exit"; exitCode: number | null; signal?: string };

const CLOSE = { tooLarge: 1009, revoked: 4403, lost: 4410 };
const FRAME_BYTES = 64 * 1024;

export class Attachment {
  private readonly clientId = crypto.randomUUID();
  private readonly input = new InputLog();
  private socket?: Socket;
  private greeted = false;
  private offset?: number;
  private failures = 0;
  private backlog = 0;
  private catchingUp = false;
  private ended = false;

  /** Without a size it only watches. */
  constructor(
    private readonly sessionId: string,
    private size: Size | undefined,
    private readonly transport: Transport,
    private readonly display: Display,
  ) {
    this.connect();
  }

  type(input: Uint8Array<ArrayBuffer>) {
    if (this.ended || !this.size) return;
    if (!this.input.add(input)) {
      this.display.warn(`That input was not sent: at most ${bytes(limits.unacknowledgedInputBytes)} can wait.`);
    } else if (this.greeted) {
      this.transmit(input);
    }
  }

  resize(size: Size) {
    if (!this.size || (size.cols === this.size.cols && size.rows === this.size.rows)) return;
    this.size = size;
    if (this.greeted) this.announceSize();
  }

  close() {
    this.ended = true;
    this.disconnect();
  }

  private connect() {
    if (this.ended) return;
    const query = new URLSearchParams({ sessionId: this.sessionId });
    if (this.offset !== undefined) query.set("offset", String(this.offset));
    const size = this.size;
    if (size) {
      query.set("clientId", this.clientId);
      query.set("cols", String(size.cols));
      query.set("rows", String(size.rows));
    }
    this.socket = this.transport.open(query);
    this.socket.onclose = ({ code, reason }) => void this.closed(code, reason);
    this.socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      if (typeof data === "string") return this.receive(JSON.parse(data) as Frame, size);
      if (this.offset !== undefined) this.offset += data.byteLength;
      this.draw(new Uint8Array(data));
    };
  }

  private disconnect() {
    if (this.socket) {
      this.socket.onmessage = this.socket.onclose = null;
      this.socket.close();
    }
    this.socket = undefined;
    this.greeted = false;
  }

  private receive(frame: Frame, sizeInQuery: Size | undefined) {
    switch (frame.type) {
      case "hello":
        // Another offset means that a snapshot follows, and only that makes it ours.
        if (frame.offset !== this.offset) this.offset = undefined;
        this.greeted = true;
        this.failures = 0;
        this.display.resize(frame);
        this.display.link({ state: "connected" });
        if (this.size !== sizeInQuery) this.announceSize();
        this.input.acknowledge(frame.inputOffset ?? 0);
        return this.transmit(this.input.pending);
      case "snapshot":
        this.offset = frame.offset;
        return this.draw(frame.data);
      case "resize":
        return this.display.resize(frame);
      case "ack":
        return this.input.acknowledge(frame.inputOffset);
      case "error":
        return this.display.warn(frame.message);
      case "notice":
        return this.display.notice(frame.message);
      case "exit":
        if (frame.signal) return this.end(`The process was ended by ${frame.signal}.`);
        return this.end(`The process exited${frame.exitCode === null ? "" : ` with code ${frame.exitCode}`}.`);
    }
  }

  /** A browser acknowledges output however far behind the page is, so hanging up is the only way to hold it back. */
  private draw(data: string | Uint8Array) {
    this.backlog += data.length;
    this.display.write(data, () => {
      this.backlog -= data.length;
      if (this.catchingUp && this.backlog === 0) {
        this.catchingUp = false;
        this.connect();
      }
    });
    if (this.backlog > limits.outputBacklogBytes) {
      this.catchingUp = true;
      this.disconnect();
    }
  }

  private transmit(input: Uint8Array<ArrayBuffer>) {
    for (let at = 0; at < input.length; at += FRAME_BYTES) this.socket?.send(input.subarray(at, at + FRAME_BYTES));
  }

  private announceSize() {
    this.socket?.send(JSON.stringify({ type: "resize", ...this.size }));
  }

  /** An exit has ended the stream before its close code comes, so a 1000 here is some proxy's. */
  private async closed(code: number, reason: string) {
    const refused = !this.greeted;
    this.disconnect();
    if (code === CLOSE.lost) return this.end("The session was lost with its pod.");
    if (code === CLOSE.revoked) return this.end("Your access to this terminal was revoked.");
    if (code === CLOSE.tooLarge) return this.end("The server refused input as too large.");
    if (refused) {
      const refusal = await this.transport.diagnose();
      if (this.ended) return;
      if (refusal && [403, 404, 410].includes(refusal.code)) return this.end(refusal.message);
      reason = refusal?.message ?? reason;
    }
    this.display.link({ state: "reconnecting", cause: reason || undefined });
    await this.transport.pause(this.failures++);
    this.connect();
  }

  private end(cause: string) {
    this.close();
    this.display.link({ state: "ended", cause });
  }
}
