// HTTP calls and WebSockets to one server, with the certificates and the proxy of a kubeconfig.
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import { Agent, type Dispatcher, errors, ProxyAgent } from "undici";
import { WebSocket } from "ws";
import type { Content } from "../call-options.js";
import type { Credentials, TlsOptions } from "./credentials.js";
import { ConfigError, errorFromResponse, TransportError } from "../errors.js";
import { type Method, queryString, type Request, type Response, type Transport } from "../transport.js";

/** Well under the two minutes after which the server closes an idle connection, so that no call meets that close. */
const IDLE_CONNECTION_MS = 60_000;
const TCP_KEEPALIVE_MS = 30_000;

export class NodeTransport implements Transport {
  private pool?: { tls: TlsOptions; dispatcher: Dispatcher };
  private isClosed = false;

  constructor(private readonly credentials: Credentials) {}

  /** The server's URL with no slash at its end. It may have a path. */
  get address(): string {
    return this.credentials.server.href.replace(/\/$/, "");
  }

  async send(method: Method, path: string, request: Request): Promise<Response> {
    const { signal } = request;
    const source = new Source(request.content instanceof Blob ? request.content.stream() : request.content);
    const { headers, tls } = await this.identity(signal);
    const url = new URL(this.address + path + queryString(request.query));

    let response: Dispatcher.ResponseData;
    try {
      response = await this.dispatcher(tls).request({
        origin: url.origin,
        path: url.pathname + url.search,
        method,
        headers: { "content-type": request.json && "application/json", ...headers, ...request.headers },
        body: request.json ? JSON.stringify(request.json) : source.body,
        bodyTimeout: request.silenceMs ?? 0,
        signal,
      });
    } catch (cause) {
      signal?.throwIfAborted();
      if (cause instanceof errors.InvalidArgumentError) throw new TypeError(cause.message, { cause });
      if (source.hasFailed) throw cause;
      throw TransportError.from(cause);
    }

    // A failure is thrown to whoever reads. With no listener, one that comes earlier would end the process.
    response.body.on("error", () => {});
    const body = readBody(response.body, signal);
    if (response.statusCode >= 300) throw errorFromResponse(response.statusCode, await text(body));
    return { headers: response.headers, body, close: () => response.body.destroy() };
  }

  /** The socket is paused, so that no frame is missed. Add listeners, and then call `resume`. */
  async openSocket(path: string, request: Request, protocol?: string): Promise<WebSocket> {
    const { signal } = request;
    const { headers, tls, agent } = await this.identity(signal);
    const url = this.address.replace(/^http/, "ws") + path + queryString(request.query);
    const socket = new WebSocket(url, protocol ?? [], {
      ...(tls as WebSocket.ClientOptions),
      agent,
      headers: { ...headers, ...(request.headers as Record<string, string>) },
      perMessageDeflate: false,
    });

    const abort = () => socket.terminate();
    signal?.addEventListener("abort", abort);
    try {
      await handshake(socket);
      return socket;
    } catch (error) {
      socket.terminate();
      signal?.throwIfAborted();
      throw error;
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.pool?.dispatcher.destroy();
  }

  private async identity(signal: AbortSignal | undefined) {
    const identity = await this.credentials.identity();
    signal?.throwIfAborted();
    if (this.isClosed) throw new ConfigError("the client has been closed");
    return identity;
  }

  /** A connection keeps the certificate that it was opened with, so a renewed one needs a new pool. */
  private dispatcher(tls: TlsOptions): Dispatcher {
    if (this.pool && isDeepStrictEqual(this.pool.tls, tls)) return this.pool.dispatcher;
    void this.pool?.dispatcher.close();

    // Calls wait in the server, for as long as their own timeouts say.
    const timeouts = { headersTimeout: 0, keepAliveTimeout: IDLE_CONNECTION_MS };
    const { proxyUrl } = this.credentials;
    const dispatcher = proxyUrl
      ? new ProxyAgent({ ...timeouts, uri: proxyUrl, requestTls: tls })
      : new Agent({ ...timeouts, connect: { ...tls, keepAliveInitialDelay: TCP_KEEPALIVE_MS } });
    this.pool = { tls, dispatcher };
    return dispatcher;
  }
}

/** A Node.js stream that fails before it is read would end the program. With this, its reader gets the error. */
export function holdErrors(content: Content | undefined): void {
  if (content instanceof Readable) content.on("error", () => {});
}

/** A request's content. It remembers a failure of the caller's own stream, which is no fault of the connection. */
class Source {
  readonly body?: string | Uint8Array | Readable;
  hasFailed = false;

  constructor(content: Content | undefined) {
    if (content === undefined || typeof content === "string" || content instanceof Uint8Array) {
      this.body = content;
    } else {
      holdErrors(content);
      this.body = Readable.from(this.read(content), { objectMode: false });
    }
  }

  private async *read(content: AsyncIterable<string | Uint8Array>) {
    let isReading = true;
    try {
      for await (const chunk of content) {
        isReading = false;
        yield chunk;
        isReading = true;
      }
    } catch (error) {
      // What is thrown at the `yield` comes from the connection.
      this.hasFailed = isReading;
      throw error;
    }
  }
}

async function* readBody(body: AsyncIterable<Buffer>, signal: AbortSignal | undefined): AsyncGenerator<Buffer> {
  try {
    for await (const chunk of body) yield chunk;
  } catch (cause) {
    signal?.throwIfAborted();
    throw TransportError.from(cause);
  }
}

/** A Node.js stream of a response's body. Destroying it hangs up, even while the server is silent. */
export function toReadable(response: Response): Readable {
  const chunks = response.body[Symbol.asyncIterator]();
  return new Readable({
    read() {
      chunks.next().then(
        (next) => this.push(next.done ? null : next.value),
        (error: Error) => this.destroy(error),
      );
    },
    destroy(error, done) {
      response.close();
      done(error);
    },
  });
}

function handshake(socket: WebSocket): Promise<void> {
  return new Promise((resolve, reject) => {
    // This listener stays. A later error is followed by `close`, which tells the socket's owner.
    socket.on("error", (cause) => reject(TransportError.from(cause)));
    socket.once("upgrade", (response) => response.socket.setKeepAlive(true, TCP_KEEPALIVE_MS));
    socket.once("unexpected-response", (_request, response) => {
      const refuse = (body: string) => reject(errorFromResponse(response.statusCode ?? 0, body));
      text(response).then(refuse, () => refuse(""));
    });
    socket.once("open", () => {
      socket.pause();
      resolve();
    });
  });
}
