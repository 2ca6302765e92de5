// Runs a command to its end: in one call that can be repeated, or through the stream if its input is too large for that.
import { Buffer } from "node:buffer";
import { randomUUID } from "node:crypto";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Content } from "../call-options.js";
import { type Command, describeProcess, type Exit, exitOf, type Output, type ProcessOptions } from "./command.js";
import type { Endpoint } from "../endpoint.js";
import type * as wire from "../generated/wire.js";
import { Process } from "./process.js";
import { withRetries } from "../retry.js";
import { holdErrors } from "./transport.js";

const MIB = 1024 * 1024;
/** As base64 this is 4 MiB, which leaves room for the rest in a request of 5 MiB. */
const LARGEST_INLINE_INPUT = 3 * MIB;
/** The defaults of one call, which a stream does not have. */
const DEFAULT_TIMEOUT_MS = 120_000;
const DEFAULT_MAX_BYTES = MIB;
const CANCEL_TIMEOUT_MS = 10_000;
const OPTIONS = ["stdin", "cwd", "env", "timeoutMs", "maxBytes", "encoding", "id", "signal"];

export interface ExecOptions extends ProcessOptions {
  /** Default: end of file. A stream, or more than 3 MiB, is sent through a WebSocket, and is then not retried. */
  stdin?: Content;
  /** Default: 120,000. */
  timeoutMs?: number;
  /** How much of each of stdout and stderr is kept. Default: 1 MiB. At most 16 MiB. */
  maxBytes?: number;
  /** `text`, the default, replaces invalid UTF-8. `bytes` changes nothing. */
  encoding?: "text" | "bytes";
  /** A call with the id of an earlier one starts nothing, and gets that one's result. Default: a random one. */
  id?: string;
}

export interface ExecResult<T = string> extends Exit, Output<T> {}

/** @internal */
export async function exec(
  endpoint: Endpoint,
  command: Command,
  options: ExecOptions,
): Promise<ExecResult<string | Buffer>> {
  holdErrors(options.stdin);
  checkOptions(options);
  options.signal?.throwIfAborted();

  const stdin = typeof options.stdin === "string" ? Buffer.from(options.stdin) : options.stdin;
  if (stdin === undefined || (stdin instanceof Uint8Array && stdin.length <= LARGEST_INLINE_INPUT)) {
    return execInOneCall(endpoint, command, stdin, options);
  }

  if (options.id !== undefined) {
    throw new RangeError("a command with an id takes at most 3 MiB of stdin, and no stream");
  }
  return execThroughStream(endpoint, command, stdin instanceof Uint8Array ? [stdin] : stdin, options);
}

/** Plain JavaScript has no compiler to say that `timeout` or `input` would do nothing. */
function checkOptions(options: ExecOptions): void {
  const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (unknown !== undefined) {
    throw new TypeError(`exec has no option ${JSON.stringify(unknown)}; it takes ${OPTIONS.join(", ")}`);
  }
  if (![undefined, "text", "bytes"].includes(options.encoding)) {
    throw new TypeError('encoding must be "text" or "bytes"');
  }
}

async function execInOneCall(
  endpoint: Endpoint,
  command: Command,
  stdin: Uint8Array | undefined,
  options: ExecOptions,
): Promise<ExecResult<string | Buffer>> {
  const { id = randomUUID(), maxBytes, signal } = options;
  const wantsBytes = options.encoding === "bytes";
  const json: wire.Command = {
    ...describeProcess(command, options),
    stdinBase64: stdin && Buffer.from(stdin).toString("base64"),
    encoding: wantsBytes ? "base64" : "text",
    maxBytes,
    id,
  };

  let result: wire.CommandResult;
  try {
    const call = () => endpoint.call<wire.CommandResult>("POST", "exec/command", { json, signal });
    result = await withRetries(endpoint.context.retries, signal, call);
  } catch (error) {
    // Hanging up does not end a command that has an id.
    if (signal?.aborted) await cancel(endpoint, id);
    throw error;
  }

  const output = {
    stdout: wantsBytes ? Buffer.from(result.stdoutBase64 ?? "", "base64") : (result.stdout ?? ""),
    stderr: wantsBytes ? Buffer.from(result.stderrBase64 ?? "", "base64") : (result.stderr ?? ""),
    truncated: result.truncated,
  };
  return { ...exitOf(result, output), ...output };
}

async function cancel(endpoint: Endpoint, id: string): Promise<void> {
  const json: wire.CancelCommand = { id };
  try {
    await endpoint.call("POST", "exec/command/cancel", { json, signal: AbortSignal.timeout(CANCEL_TIMEOUT_MS) });
  } catch {
    // It never started, or the server is out of reach and its timeout will end it. The caller is told of the abort.
  }
}

async function execThroughStream(
  endpoint: Endpoint,
  command: Command,
  stdin: Iterable<Uint8Array> | AsyncIterable<string | Uint8Array>,
  options: ExecOptions,
): Promise<ExecResult<string | Buffer>> {
  const { timeoutMs = DEFAULT_TIMEOUT_MS, maxBytes = DEFAULT_MAX_BYTES } = options;

  // Input that breaks off must not look like its end, so that cancels the command.
  const inputFailure = new AbortController();
  const signal = AbortSignal.any([inputFailure.signal, options.signal].filter((signal) => signal !== undefined));
  const process = await Process.start(endpoint, command, { ...options, timeoutMs, signal });

  async function* input() {
    try {
      for await (const chunk of stdin) yield chunk;
    } catch (error) {
      inputFailure.abort(error);
      throw error;
    }
  }
  // It also fails if the process ends without reading everything, which is no error.
  pipeline(input(), process.stdin).catch(() => {});

  const [stdout, stderr, ending] = await Promise.all([
    collect(process.stdout, maxBytes),
    collect(process.stderr, maxBytes),
    process.ending,
  ]);
  signal.throwIfAborted();

  const wantsBytes = options.encoding === "bytes";
  const output = {
    stdout: wantsBytes ? stdout.bytes : stdout.bytes.toString(),
    stderr: wantsBytes ? stderr.bytes : stderr.bytes.toString(),
    truncated: stdout.truncated || stderr.truncated,
  };
  return { ...exitOf(ending, output), ...output };
}

/** Reads to the end, and keeps the start. */
async function collect(stream: Readable, maxBytes: number): Promise<{ bytes: Buffer; truncated: boolean }> {
  const kept: Buffer[] = [];
  let length = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    if (length < maxBytes) kept.push(chunk);
    length += chunk.length;
  }
  return { bytes: Buffer.concat(kept, Math.min(length, maxBytes)), truncated: length > maxBytes };
}
