import { type MaybeArchived, readJsonRecord, readTextRecord, type RecordOptions, type TextRecord } from "./archive.js";
import { Attachment, type AttachOptions, type OpenSocket, type Socket } from "./browser/attachment.js";
import type { CallOptions, UpdateOptions } from "./call-options.js";
import type { Endpoint } from "./endpoint.js";
import type { ShellSpec, ShellStatus } from "./generated/shells.js";
import type * as wire from "./generated/wire.js";
import { randomHex } from "./random.js";
import { type MergePatch, type Resource, RESTARTED_AT } from "./resources.js";
import { type CreateSessionOptions, deleteObject, type Session } from "./session.js";
import type { Ticket, TicketOptions } from "./ticket.js";

export type ShellResource = Resource<ShellSpec, ShellStatus>;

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

export interface LogOptions extends RecordOptions {
  /** An earlier session. Default: the current one. */
  sessionId?: string;
  /** Default: the oldest byte that is kept. */
  offset?: number;
}

export interface Log extends TextRecord {
  sessionId: string;
  /** The first offset that `text` covers, and the one to ask for next. */
  start: number;
  offset: number;
  /** Whether the session's last output may be missing, as after a crash. */
  incomplete?: boolean;
}

/**
 * A live terminal, which keeps its directory and variables between calls. An answer has an `exitCode` only if its
 * `status` says that something ended, so look at that first. An AbortSignal stops the waiting, and not the command.
 */
export abstract class BaseShell {
  /** @internal */
  protected readonly endpoint: Endpoint;

  /** @internal */
  constructor(private readonly session: Session) {
    this.endpoint = session.endpoint;
  }

  /** The resource's name, such as `demo.build`. */
  get name(): string {
    return this.endpoint.name;
  }

  /** Creates it unless it exists. `run`, `send`, `step`, `attach` and `ticket` do that by themselves. */
  create(options: CreateSessionOptions = {}): Promise<void> {
    return this.session.create(options);
  }

  delete(options: CallOptions = {}): Promise<void> {
    return deleteObject(this.endpoint, options);
  }

  /** Merges these fields into its spec. */
  update(spec: MergePatch<ShellSpec>, options: UpdateOptions = {}): Promise<ShellResource> {
    return this.endpoint.patch({ spec }, options);
  }

  /** Asks for a new session, and does not wait for it. */
  restart(options: UpdateOptions = {}): Promise<ShellResource> {
    return this.endpoint.patch({ annotations: { [RESTARTED_AT]: new Date().toISOString() } }, options);
  }

  /** Runs shell text, once, even if the connection breaks. */
  run(command: string, options: RunOptions = {}): Promise<wire.Answer> {
    const body = { ...options, command, id: options.id ?? randomHex() };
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
  async log(options: LogOptions = {}): Promise<Log> {
    const { sessionId, offset } = options;
    const response = await this.endpoint.getRecord("log", options, { sessionId, offset });
    const { headers } = response;
    return {
      ...(await readTextRecord(response)),
      sessionId: String(headers["x-ptyard-session"]),
      start: Number(headers["x-ptyard-start"]),
      offset: Number(headers["x-ptyard-offset"]),
      ...(headers["x-ptyard-incomplete"] === "true" && { incomplete: true }),
    };
  }

  async screen(options: Omit<LogOptions, "offset"> = {}): Promise<wire.Screen & MaybeArchived> {
    return readJsonRecord(await this.endpoint.getRecord("log/screen", options, { sessionId: options.sessionId }));
  }

  /** The recording of a Shell that has `record`, as asciicast. */
  async cast(options: Omit<LogOptions, "offset"> = {}): Promise<TextRecord> {
    return readTextRecord(await this.endpoint.getRecord("log/cast", options, { sessionId: options.sessionId }));
  }

  /** Attaches as a terminal does, and resumes after a broken connection. It resolves once it is connected. */
  async attach(options: AttachOptions): Promise<Attachment> {
    const attachment = this.connect(options);
    await attachment.connected;
    return attachment;
  }

  /** The same without waiting, so that it can take input or be closed before it has connected. */
  connect(options: AttachOptions): Attachment {
    const route = options.readOnly ? "log/watch" : "attach";

    const openSocket: OpenSocket = (query) => {
      const open = () => this.openTerminal(route, query);
      const mayCreate = !options.readOnly && query.sessionId === undefined;
      return mayCreate ? this.session.onDemand(undefined, open) : open();
    };

    return new Attachment(openSocket, options, { retriesFirstConnection: false });
  }

  /** What a browser needs for `attach` of `@ptyard/sdk/browser`, during the next 60 seconds. */
  async ticket(options: TicketOptions & { readOnly?: boolean } = {}): Promise<Ticket> {
    const { readOnly, signal } = options;
    const issue = (route: string) => this.endpoint.call<wire.Ticket>("GET", route, { signal });

    if (readOnly) return { ...(await issue("log/ticket")), url: this.endpoint.publicUrl("log/watch", options) };
    const ticket = await this.session.onDemand(signal, () => issue("attach/ticket"));
    return { ...ticket, url: this.endpoint.publicUrl("attach", options) };
  }

  /** A refusal must be thrown as an `ApiError`, and no frame may come before the caller's next turn. @internal */
  protected abstract openTerminal(route: "attach" | "log/watch", query: Record<string, string>): Promise<Socket>;

  private drive<Body extends object>(verb: string, body: Body & CallOptions): Promise<wire.Answer> {
    return this.endpoint.post(`exec/${verb}`, body);
  }
}
