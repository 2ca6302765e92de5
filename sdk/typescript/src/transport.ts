// What the portable core asks of a connection to one server. node/ and web/ each have an implementation.
// A refusal becomes an ApiError, and a broken connection a TransportError. A transport never repeats a call.
import type { Socket } from "./browser/attachment.js";
import type { CallOptions, Content } from "./call-options.js";
import { AnswerTooLargeError, ProtocolError } from "./errors.js";

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
export type Query = Record<string, string | number | boolean | null | undefined>;

export interface Request extends CallOptions {
  query?: Query;
  headers?: Record<string, string | undefined>;
  json?: object;
  content?: Content | Blob;
  /** Is told how much of `content` has gone out. Only a page's transport calls it. */
  onProgress?: (sentBytes: number, totalBytes: number) => void;
  /** How long the response may be silent before it counts as broken. Default: for ever. */
  silenceMs?: number;
  /** Whether the server answers without waiting for anything, so that a transport may set a deadline. */
  isImmediate?: boolean;
}

export interface Response {
  /** By name in lower case. */
  headers: Record<string, string | string[] | undefined>;
  body: AsyncIterable<Uint8Array>;
  /** The most of `body` that may be held at once. Default: no limit. */
  maxBytes?: number;
  /** Hangs up. Leaving a loop over `body` does so too. */
  close(): void;
}

export interface Transport {
  send(method: Method, path: string, request: Request): Promise<Response>;
  openSocket(path: string, request: Request, protocol?: string): Promise<Socket>;
}

export async function readBytes(response: Response): Promise<Uint8Array<ArrayBuffer>> {
  const { body, maxBytes = Infinity } = response;
  const chunks = [];
  let length = 0;
  for await (const chunk of body) {
    length += chunk.length;
    if (length > maxBytes) throw new AnswerTooLargeError(maxBytes);
    chunks.push(chunk);
  }

  const bytes = new Uint8Array(length);
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

/** A byte order mark stays, so that text which is written back is the same. */
export async function readText(response: Response): Promise<string> {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(await readBytes(response));
}

export async function readJson<T>(response: Response): Promise<T> {
  return parseJson(await readText(response));
}

export function parseJson<T>(body: string): T {
  try {
    return JSON.parse(body) as T;
  } catch (cause) {
    throw new ProtocolError(`the answer is not JSON: ${body.slice(0, 200)}`, { cause });
  }
}

export function queryString(query: Query = {}): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== null) parameters.set(name, String(value));
  }
  return parameters.size > 0 ? `?${parameters.toString()}` : "";
}
