// The client's side of the stream in docs/reference/commands.md.
import type { Buffer } from "node:buffer";
import { Readable, Writable } from "node:stream";
import type { WebSocket } from "ws";
import { Deferred } from "../browser/deferred.js";
import { type Command, describeProcess, type Ending, type Exit, exitOf, type ProcessOptions } from "./command.js";
import type { Endpoint } from "../endpoint.js";
import { errorFromStatus, ProtocolError, TransportError } from "../errors.js";
import type { CommandClientFrame, CommandServerFrame } from "../generated/wire.js";

const STDOUT = 1;
const STDERR = 2;
const FRAME_BYTES = 256 * 1024;
/** With more input unacknowledged, a signal or a cancel would wait behind it. */
const INPUT_WINDOW = 1024 * 1024;
const OUTPUT_BUFFER = 1024 * 1024;
/** The process gets two seconds to end. After this, hanging up cancels it just as well. */
const CANCEL_TIMEOUT_MS = 10_000;

/**
 * A running command. Read both `stdout` and `stderr`, or call `resume()` on one that you do not want: once 1 MiB of
 * either is waiting, the process is held back. Disposing of it cancels the command.
 */
export class Process implements AsyncDisposable {
  /** `end()` closes the process's stdin, and output goes on. It is destroyed when the process ends. */
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  pid = 0;

  private readonly started = new Deferred<void>();
  private readonly ended = new Deferred<Ending>();
  private readonly fullOutputs = new Set<Readable>();
  private readonly droppedOutputs = new Set<Readable>();
  private unsent?: { bytes: Buffer; done: () => void };
  private sentBytes = 0;
  private acknowledgedBytes = 0;
  private cancelTimer?: NodeJS.Timeout;
  private hasEnded = false;

  /** @internal */
  static async start(endpoint: Endpoint, command: Command, options: ProcessOptions): Promise<Process> {
    const socket = (await endpoint.openSocket("exec/command", { signal: options.signal })) as WebSocket;
    const process = new Process(socket, options.signal);
    process.sendFrame({ type: "start", ...describeProcess(command, options) });
    await process.started.promise;
    return process;
  }

  private constructor(
    private readonly socket: WebSocket,
    private readonly abortSignal: AbortSignal | undefined,
  ) {
    this.stdout = this.newOutput();
    this.stderr = this.newOutput();
    this.stdin = new Writable({
      write: (bytes: Buffer, _encoding, done) => {
        this.unsent = { bytes, done };
        this.sendInput();
      },
      final: (done) => {
        this.sendFrame({ type: "eof" });
        done();
      },
    });
    this.stdin.on("error", () => {});

    socket.on("message", (data: Buffer, isBinary) => {
      if (isBinary) this.receiveOutput(data);
      else this.receiveFrame(data.toString());
    });
    socket.on("close", (code, reason) => {
      const cause = reason.toString() || `close code ${code}`;
      this.fail(new TransportError(`the stream broke (${cause}), so the command's result is unknown`));
    });
    abortSignal?.addEventListener("abort", this.abort);
    socket.resume();
  }

  /** @internal */
  get ending(): Promise<Ending> {
    return this.ended.promise;
  }

  /** Waits for the end. It throws a `CommandError` if the command timed out, was cancelled or was lost. */
  async wait(): Promise<Exit> {
    const ending = await this.ending;
    if (ending.status === "cancelled") this.abortSignal?.throwIfAborted();
    return exitOf(ending);
  }

  /** Signals the process's group. */
  signal(signal: NodeJS.Signals = "SIGTERM"): void {
    this.sendFrame({ type: "signal", signal });
  }

  /** Ends the process and all that it started, and waits for that. Output that is not being read is cut off. */
  async cancel(): Promise<void> {
    if (!this.hasEnded && !this.cancelTimer) {
      this.sendFrame({ type: "cancel" });
      this.cancelTimer = setTimeout(() => this.socket.terminate(), CANCEL_TIMEOUT_MS);
      this.socket.resume();
    }
    await this.ending.catch(() => {});
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.cancel();
  }

  private readonly abort = () => {
    // Before the start, the server may be waiting for the workspace's setup, and not reading.
    if (this.pid === 0) this.socket.terminate();
    else void this.cancel();
  };

  private newOutput(): Readable {
    const makeRoom = () => {
      this.fullOutputs.delete(output);
      if (this.fullOutputs.size === 0) this.socket.resume();
    };
    const output = new Readable({
      highWaterMark: OUTPUT_BUFFER,
      read: makeRoom,
      destroy: (error, done) => {
        makeRoom();
        done(error);
      },
    });
    // `wait` reports a failure too, so a stream that nobody reads must not end the program with it.
    return output.on("error", () => {});
  }

  private receiveOutput(frame: Buffer): void {
    if (frame[0] !== STDOUT && frame[0] !== STDERR) return;
    const output = frame[0] === STDOUT ? this.stdout : this.stderr;
    if (this.hasEnded || output.destroyed || this.droppedOutputs.has(output)) return;

    // The exit comes behind all output, so a cancel cannot wait for a reader.
    if (this.cancelTimer && this.fullOutputs.has(output)) {
      this.droppedOutputs.add(output);
      return;
    }

    if (output.push(frame.subarray(1))) return;
    this.fullOutputs.add(output);
    if (!this.cancelTimer) this.socket.pause();
  }

  private receiveFrame(text: string): void {
    let frame: CommandServerFrame;
    try {
      frame = JSON.parse(text) as CommandServerFrame;
    } catch (cause) {
      return this.fail(new ProtocolError("the server sent a frame that is not JSON", { cause }));
    }

    switch (frame.type) {
      case "started":
        this.pid = frame.pid;
        return this.started.resolve();
      case "error":
        return this.fail(errorFromStatus(frame));
      case "ack":
        this.acknowledgedBytes = frame.inputOffset;
        return this.sendInput();
      case "exit":
        return this.finish(frame);
    }
  }

  private sendFrame(frame: CommandClientFrame): void {
    if (!this.hasEnded) this.socket.send(JSON.stringify(frame));
  }

  /** Sends as much of the current write as the window takes. The next acknowledgement goes on from there. */
  private sendInput(): void {
    const unsent = this.unsent;
    if (!unsent) return;

    while (unsent.bytes.length > 0) {
      const room = INPUT_WINDOW - (this.sentBytes - this.acknowledgedBytes);
      if (room <= 0) return;

      const frame = unsent.bytes.subarray(0, Math.min(room, FRAME_BYTES));
      this.socket.send(frame);
      this.sentBytes += frame.length;
      unsent.bytes = unsent.bytes.subarray(frame.length);
    }

    this.unsent = undefined;
    unsent.done();
  }

  private finish(ending: Ending): void {
    if (this.hasEnded) return;
    this.release();
    this.socket.close();

    this.stdout.push(null);
    this.stderr.push(null);
    this.started.resolve();
    this.ended.resolve(ending);
  }

  private fail(cause: Error): void {
    if (this.hasEnded) return;
    this.release();
    this.socket.terminate();

    const error = this.abortSignal?.aborted ? (this.abortSignal.reason as Error) : cause;
    this.stdout.destroy(error);
    this.stderr.destroy(error);
    this.started.reject(error);
    this.ended.reject(error);
  }

  private release(): void {
    this.hasEnded = true;
    clearTimeout(this.cancelTimer);
    this.abortSignal?.removeEventListener("abort", this.abort);
    this.socket.resume();

    // The write that waits is let go, so that its caller does not hang. What it holds is dropped, as in the server.
    const unsent = this.unsent;
    this.unsent = undefined;
    this.stdin.destroy();
    unsent?.done();
  }
}
