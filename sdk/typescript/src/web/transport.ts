// HTTP calls and WebSockets from a page to one server.
import { SUBPROTOCOL } from "../browser/attachment.js";
import type { CallOptions } from "../call-options.js";
import { errorFromResponse, TransportError } from "../errors.js";
import {
  type Method,
  parseJson,
  type Query,
  queryString,
  readText,
  type Request,
  type Response,
} from "../transport.js";
import { upload } from "./upload.js";

/** Twice a recording, which is the largest record. */
const DEFAULT_MAX_ANSWER_BYTES = 64 * 1024 * 1024;
const DEFAULT_TIMEOUT_MS = 20_000;

export interface ConnectionOptions {
  /** The server's URL, which may have a path. Default: the page's own origin. */
  baseUrl?: string;
  /** A bearer token. A function is asked before every call. Without one, only the page's cookies say who calls. */
  token?: string | (() => string | undefined);
  /** The most of an answer, or of one event, that is held in memory. Streams have no limit. Default: 64 MiB. */
  maxAnswerBytes?: number;
  /** How long a call on a resource may take before it fails with a `TransportError`. Default: 20,000. */
  timeoutMs?: number;
  /** Is given the headers of each 401, before its error is thrown. */
  onUnauthorized?: (headers: Headers) => void;
}

export interface CallRequest extends CallOptions {
  query?: Query;
  json?: object;
}

/** What a `Client` calls through. A page can also use one for its server's other routes, and gets the same errors. */
export class Connection {
  constructor(private readonly options: ConnectionOptions = {}) {}

  /** Gives the answer's JSON, or nothing for an empty answer. */
  async call<T>(method: Method, path: string, request: CallRequest = {}): Promise<T> {
    const text = await readText(await this.send(method, path, { ...request, isImmediate: true }));
    return text === "" ? (undefined as T) : parseJson<T>(text);
  }

  /** A socket that is still connecting. A page cannot set its headers, so the token goes as a subprotocol. */
  socket(path: string, query?: Query, protocol = SUBPROTOCOL): WebSocket {
    const token = this.token();
    const protocols = token ? [protocol, `token.ptyard.dev.${token}`] : [protocol];

    const socket = new WebSocket(this.url(path, query).replace(/^http/, "ws"), protocols);
    socket.binaryType = "arraybuffer";
    return socket;
  }

  /** @internal */
  async send(method: Method, path: string, request: Request): Promise<Response> {
    const { signal, onProgress } = request;
    const url = this.url(path, request.query);
    const hangUp = new AbortController();
    const deadline = request.isImmediate
      ? AbortSignal.timeout(this.options.timeoutMs ?? DEFAULT_TIMEOUT_MS)
      : undefined;
    const init = {
      method,
      headers: this.headers(request),
      body: request.json ? JSON.stringify(request.json) : (request.content as XMLHttpRequestBodyInit | undefined),
      signal: AbortSignal.any([signal, deadline, hangUp.signal].filter((signal) => signal !== undefined)),
    };

    let answer: globalThis.Response;
    try {
      if (onProgress) answer = await upload(url, init, onProgress);
      else answer = await fetch(url, { ...init, cache: "no-store", redirect: "error" });
    } catch (cause) {
      signal?.throwIfAborted();
      if (!deadline?.aborted) throw TransportError.from(cause);
      throw new TransportError("no answer came in time, so the call may or may not have taken effect", { cause });
    }

    const response: Response = {
      headers: {},
      body: readBody(answer, request, hangUp),
      maxBytes: this.options.maxAnswerBytes ?? DEFAULT_MAX_ANSWER_BYTES,
      close: () => hangUp.abort(),
    };
    answer.headers.forEach((value, name) => (response.headers[name] = value));
    if (answer.ok) return response;

    if (answer.status === 401) this.options.onUnauthorized?.(answer.headers);
    throw errorFromResponse(answer.status, await readText(response));
  }

  /** @internal */
  openSocket(path: string, { query }: Request, protocol?: string): Promise<WebSocket> {
    return new Promise((resolve, reject) => {
      const socket = this.socket(path, query, protocol);
      socket.addEventListener("open", () => resolve(socket));
      socket.addEventListener("close", () => reject(TransportError.from("the socket did not open")));
    });
  }

  private url(path: string, query: Query | undefined): string {
    const base = new URL(this.options.baseUrl ?? "/", globalThis.location?.href);
    return base.href.replace(/\/$/, "") + path + queryString(query);
  }

  private token(): string | undefined {
    const { token } = this.options;
    return typeof token === "function" ? token() : token;
  }

  private headers(request: Request): Headers {
    const headers = new Headers();
    const token = this.token();
    if (token) headers.set("authorization", `Bearer ${token}`);
    if (request.json) headers.set("content-type", "application/json");
    if (request.content !== undefined) headers.set("content-type", "application/octet-stream");

    for (const [name, value] of Object.entries(request.headers ?? {})) {
      if (value !== undefined) headers.set(name, value);
    }
    return headers;
  }
}

/** Not every browser can iterate over a stream. */
async function* readBody(
  { body }: globalThis.Response,
  { signal, silenceMs }: Request,
  hangUp: AbortController,
): AsyncGenerator<Uint8Array> {
  if (!body) return;

  const reader = body.getReader();
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    for (;;) {
      if (silenceMs) timer = setTimeout(() => hangUp.abort(new Error("the server has fallen silent")), silenceMs);
      const { done, value } = await reader.read();
      clearTimeout(timer);
      if (done) return;
      yield value;
    }
  } catch (cause) {
    signal?.throwIfAborted();
    throw TransportError.from(cause);
  } finally {
    clearTimeout(timer);
    reader.cancel().catch(() => {});
  }
}

/** A web stream of a response's body. Cancelling it hangs up, even while the server is silent. @internal */
export function toStream(response: Response): ReadableStream<Uint8Array> {
  const chunks = response.body[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const next = await chunks.next();
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
    cancel: () => response.close(),
  });
}
