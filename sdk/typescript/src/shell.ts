import { randomUUID } from "node:crypto";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { Attachment, type AttachOptions, type OpenSocket, SUBPROTOCOL } from "./browser/attachment.js";
import type { CallOptions } from "./call-options.js";
import type { Endpoint } from "./endpoint.js";
import type * as wire from "./generated/wire.js";
import { deleteObject, type Session } from "./session.js";
import type { Ticket, TicketOptions } from "./ticket.js";
import { toReadable } from "./transport.js";

/** The spec with which a Shell is created. One that exists stays as it is. */
export interface ShellOptions {
  /** A program and its arguments. Default: an interactive shell. */
  command?: string[];
  workingDir?: string;
  env?: Record<string, string>;
  cols?: number;
  rows?: number;
  restartPolicy?: "Always" | "OnFailure" | "Never";
  record?: boolean;
  ttlSecondsAfterFinished?: number;
}

export type RunOptions = Omit<wire.Run, "command"> & CallOptions;
export type SendOptions = Omit<wire.Send, "text"> & CallOptions;
export type StepOptions = Omit<wire.Step, "text"> & CallOptions;

export interface LogOptions extends CallOptions {
  /** An earlier session. Default: the current one. */
  sessionId?: string;
  /** Default: the oldest byte that is kept. */
  offset?: number;
}

export interface Log {
  text: string;
  sessionId: string;
  /** The first offset that `text` covers, and the one to ask for next. */
  start: number;
  offset: number;
}

/**
 * A live terminal, which keeps its directory and variables between calls. An answer has an `exitCode` only if its
 * `status` says that something ended, so look at that first. An AbortSignal stops the waiting, and not the command.
 */
export class Shell {
  private readonly endpoint: Endpoint;

  /** @internal */
  constructor(private readonly session: Session) {
    this.endpoint = session.endpoint;
  }

  /** The resource's name, such as `demo.build`. */
  get name(): string {
    return this.endpoint.name;
  }

  /** Creates it unless it exists. `run`, `send`, `step`, `attach` and `ticket` do that by themselves. */
  create(options: CallOptions = {}): Promise<void> {
    return this.session.create(options);
  }

  delete(options: CallOptions = {}): Promise<void> {
    return deleteObject(this.endpoint, options);
  }

  /** Runs shell text, once, even if the connection breaks. */
  run(command: string, options: RunOptions = {}): Promise<wire.Answer> {
    const body = { ...options, command, id: options.id ?? randomUUID() };
    return this.session.onDemandWithRetries(options.signal, () => this.drive("run", body));
  }

  /** Types raw input, with no Enter. */
  send(text: string, options: SendOptions = {}): Promise<wire.Answer> {
    return this.session.onDemand(options.signal, () => this.drive("send", { ...options, text }));
  }

  /** Types the text and Enter, and waits for a pause in the output or for `until`. With no text it only reads. */
  step(text?: string, options: StepOptions = {}): Promise<wire.Answer> {
    return this.session.onDemand(options.signal, () => this.drive("step", { ...options, text }));
  }

  /** Waits for a run, by default the latest, or for the Shell's own command. */
  wait(options: wire.Wait & CallOptions = {}): Promise<wire.Answer> {
    return this.drive("wait", options);
  }

  /** Interrupts the foreground job. */
  cancel(options: wire.Cancel & CallOptions = {}): Promise<wire.Answer> {
    return this.drive("cancel", options);
  }

  /** Ends the session's whole process tree. Its restart policy then applies. */
  stop(options: wire.Stop & CallOptions = {}): Promise<wire.Answer> {
    return this.drive("stop", options);
  }

  resize(options: wire.Resize & CallOptions): Promise<wire.Answer> {
    return this.drive("resize", options);
  }

  /** The session's output so far, as plain text. */
  async log({ signal, ...query }: LogOptions = {}): Promise<Log> {
    const { headers, body } = await this.endpoint.send("GET", "log", { query, signal });
    return {
      text: (await buffer(body)).toString(),
      sessionId: String(headers["x-ptyard-session"]),
      start: Number(headers["x-ptyard-start"]),
      offset: Number(headers["x-ptyard-offset"]),
    };
  }

  /** Its output until the session ends: text, or with `raw` the terminal's own bytes. It does not resume. */
  async follow({ signal, ...query }: LogOptions & { raw?: boolean } = {}): Promise<Readable> {
    const response = await this.endpoint.send("GET", "log", { query: { ...query, follow: true }, signal });
    const output = toReadable(response);
    return query.raw ? output : output.setEncoding("utf8");
  }

  screen({ sessionId, signal }: Omit<LogOptions, "offset"> = {}): Promise<wire.Screen> {
    return this.endpoint.call("GET", "log/screen", { query: { sessionId }, signal });
  }

  /** Attaches as a terminal does, and resumes after a broken connection. It resolves once it is connected. */
  async attach(options: AttachOptions): Promise<Attachment> {
    const route = options.readOnly ? "log/watch" : "attach";

    const connect: OpenSocket = async (query) => {
      const open = () => this.endpoint.openSocket(route, { query }, SUBPROTOCOL);
      const mayCreate = !options.readOnly && query.sessionId === undefined;
      const socket = await (mayCreate ? this.session.onDemand(undefined, open) : open());

      socket.binaryType = "arraybuffer";
      // By then the attachment has added its listeners.
      setImmediate(() => socket.resume());
      return socket;
    };

    const attachment = new Attachment(connect, options, { retriesFirstConnection: false });
    await attachment.connected;
    return attachment;
  }

  /** What a browser needs for `attach` of `@ptyard/sdk/browser`, during the next 60 seconds. */
  async ticket(options: TicketOptions & { readOnly?: boolean } = {}): Promise<Ticket> {
    const { readOnly, signal } = options;
    const issue = (route: string) => this.endpoint.call<wire.Ticket>("GET", route, { signal });

    if (readOnly) return { ...(await issue("log/ticket")), url: this.endpoint.publicUrl("log/watch", options) };
    const ticket = await this.session.onDemand(signal, () => issue("attach/ticket"));
    return { ...ticket, url: this.endpoint.publicUrl("attach", options) };
  }

  private drive<Body extends object>(verb: string, body: Body & CallOptions): Promise<wire.Answer> {
    return this.endpoint.post(`exec/${verb}`, body);
  }
}
