import { readTextRecord, type RecordOptions, type TextRecord } from "./archive.js";
import type { CallOptions, UpdateOptions } from "./call-options.js";
import { Conversation, type ConversationOptions } from "./conversation.js";
import type { Endpoint } from "./endpoint.js";
import { ExpiredError, ForbiddenError } from "./errors.js";
import type { BaseFiles } from "./files.js";
import type { WorkspaceSpec, WorkspaceStatus } from "./generated/resources.js";
import type { AgentAnswer, PortList, PreviewLink, Readiness, StartAgent } from "./generated/wire.js";
import type { Platform } from "./platform.js";
import { type MergePatch, type Resource, RESTARTED_AT } from "./resources.js";
import { deleteObject, Session } from "./session.js";
import type { ShellOptions } from "./shell.js";

const WAKE_AT = "ptyard.dev/wakeAt";

export type WorkspaceResource = Resource<WorkspaceSpec, WorkspaceStatus>;

export interface ReadyOptions extends CallOptions {
  /** How long to wait for the workspace. Default: 120,000. */
  timeoutMs?: number;
}

/** One pod and its volume. Calls wait for it to start, and wake it if it sleeps. */
export abstract class BaseWorkspace<Shell, Bytes> implements AsyncDisposable {
  abstract readonly files: BaseFiles;
  /** The object as it was last read or written. A handle from `client.workspace` has none before `refresh`. */
  resource?: WorkspaceResource;

  /** @internal */
  constructor(
    private readonly platform: Platform<unknown, Shell, Bytes>,
    /** @internal */
    protected readonly endpoint: Endpoint,
    resource?: WorkspaceResource,
    private readonly isOwned = false,
  ) {
    this.resource = resource;
  }

  get name(): string {
    return this.endpoint.name;
  }

  /** The default shell, or a named one, which is created with these options when it is first used. */
  shell(name?: string, options: ShellOptions = {}): Shell {
    const { env, ...rest } = options;
    const spec = { ...rest, env: env && Object.entries(env).map(([name, value]) => ({ name, value })) };
    return this.platform.shell(Session.within(this.endpoint, "Shell", name, spec));
  }

  /** A conversation with the workspace's agent, which is created with these options at its first prompt. */
  conversation(name?: string, options: ConversationOptions = {}): Conversation<Bytes> {
    return new Conversation(Session.within(this.endpoint, "AgentSession", name, options), this.platform.toBytes);
  }

  /** Waits until it is as its spec asks, which may be asleep or suspended. It wakes nothing. */
  waitReady({ timeoutMs, signal }: ReadyOptions = {}): Promise<Readiness> {
    return this.endpoint.call("GET", "log/ready", { query: { timeoutMs }, signal });
  }

  async refresh(options: CallOptions = {}): Promise<WorkspaceResource> {
    this.resource = await this.endpoint.context.resources.get<WorkspaceResource>("Workspace", this.name, options);
    return this.resource;
  }

  /** Merges these fields into its spec, and does not wait. Changing most of them replaces the pod. */
  update(spec: MergePatch<WorkspaceSpec>, options: UpdateOptions = {}): Promise<WorkspaceResource> {
    return this.patch({ spec }, options);
  }

  /** Asks for a new pod, and does not wait for it. */
  restart(options: UpdateOptions = {}): Promise<WorkspaceResource> {
    return this.patch({ annotations: { [RESTARTED_AT]: new Date().toISOString() } }, options);
  }

  /** Wakes it if it sleeps, and leaves a suspended one alone. Only for a caller who may not change it does this wait. */
  async wake(options: CallOptions = {}): Promise<void> {
    try {
      await this.patch({ annotations: { [WAKE_AT]: new Date().toISOString() } }, options);
    } catch (error) {
      if (!(error instanceof ForbiddenError)) throw error;
      // The `use` role may not change a Workspace, but any use of one wakes it.
      await this.files.stat(".", options);
    }
  }

  /** Removes the pod, and waits until it has gone. Calls are refused until `resume`. */
  async suspend(options: ReadyOptions = {}): Promise<Readiness> {
    await this.update({ suspend: true }, options);
    return this.waitReady(options);
  }

  /** Brings back a workspace that is suspended or asleep, and waits for it. */
  async resume(options: ReadyOptions = {}): Promise<Readiness> {
    await this.patch({ annotations: { [WAKE_AT]: new Date().toISOString() }, spec: { suspend: false } }, options);

    const readiness = await this.waitReady(options);
    if (readiness.phase === "Expired") {
      throw new ExpiredError({ code: 410, reason: "Expired", message: `workspace "${this.name}" has expired` });
    }
    return readiness;
  }

  /** The TCP ports that listen in its pod. It wakes nothing. */
  ports({ signal }: CallOptions = {}): Promise<PortList> {
    return this.endpoint.call("GET", "proxy/ports", { signal });
  }

  /** A short-lived link that opens a port in a browser, at `path`. */
  previewLink(port: number, { path, signal }: CallOptions & { path?: string } = {}): Promise<PreviewLink> {
    return this.endpoint.call("GET", `preview/${encodeURIComponent(port)}`, { query: { path }, signal });
  }

  /** What cloning and setup printed. It needs no pod. */
  async setupLog(options: RecordOptions = {}): Promise<TextRecord> {
    return readTextRecord(await this.endpoint.getRecord("log/setup", options));
  }

  /** The end of the agent's stderr. It needs no pod. */
  async agentLog(options: RecordOptions = {}): Promise<TextRecord> {
    return readTextRecord(await this.endpoint.getRecord("log/agent", options));
  }

  /** A prompt starts the agent by itself. */
  startAgent(options: StartAgent & CallOptions = {}): Promise<AgentAnswer> {
    return this.endpoint.post("exec/agent/start", options);
  }

  stopAgent(options: CallOptions = {}): Promise<AgentAnswer> {
    return this.endpoint.post("exec/agent/stop", options);
  }

  restartAgent(options: CallOptions = {}): Promise<AgentAnswer> {
    return this.endpoint.post("exec/agent/restart", options);
  }

  /** It is no error if it has been deleted already. */
  delete(options: CallOptions = {}): Promise<void> {
    return deleteObject(this.endpoint, options);
  }

  /** Deletes the workspace if this handle came from `create`. */
  async [Symbol.asyncDispose](): Promise<void> {
    if (this.isOwned) await this.delete();
  }

  private async patch(changes: Parameters<Endpoint["patch"]>[0], options: UpdateOptions): Promise<WorkspaceResource> {
    this.resource = await this.endpoint.patch<WorkspaceResource>(changes, options);
    return this.resource;
  }
}
