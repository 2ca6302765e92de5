import type { CallOptions } from "./call-options.js";
import type { Command, ProcessOptions } from "./command.js";
import { Conversation, type ConversationOptions } from "./conversation.js";
import type { Endpoint } from "./endpoint.js";
import { ExpiredError } from "./errors.js";
import { exec, type ExecOptions, type ExecResult } from "./exec.js";
import { Files } from "./files.js";
import type { WorkspaceSpec, WorkspaceStatus } from "./generated/resources.js";
import type { Readiness } from "./generated/wire.js";
import { Process } from "./process.js";
import type { Resource } from "./resources.js";
import { deleteObject, Session } from "./session.js";
import { Shell, type ShellOptions } from "./shell.js";

const WAKE_AT = "ptyard.dev/wakeAt";

export type WorkspaceResource = Resource<WorkspaceSpec, WorkspaceStatus>;

export interface ReadyOptions extends CallOptions {
  /** How long to wait for the workspace. Default: 120,000. */
  timeoutMs?: number;
}

/** One pod and its volume. Calls wait for it to start, and wake it if it sleeps. */
export class Workspace implements AsyncDisposable {
  readonly files: Files;
  /** The object as it was last read or written. A handle from `client.workspace` has none before `refresh`. */
  resource?: WorkspaceResource;

  /** @internal */
  constructor(
    private readonly endpoint: Endpoint,
    resource?: WorkspaceResource,
    private readonly isOwned = false,
  ) {
    this.files = new Files(endpoint);
    this.resource = resource;
  }

  get name(): string {
    return this.endpoint.name;
  }

  /**
   * Runs a process to its end. An array is a program and its arguments, and a string is text for the user's shell.
   * Any exit code is a result. A command that timed out, was cancelled or was lost throws a `CommandError`.
   */
  exec(command: Command, options?: ExecOptions & { encoding?: "text" }): Promise<ExecResult<string>>;
  exec(command: Command, options: ExecOptions & { encoding: "bytes" }): Promise<ExecResult<Buffer>>;
  exec(command: Command, options: ExecOptions = {}): Promise<ExecResult<string | Buffer>> {
    return exec(this.endpoint, command, options);
  }

  /** Starts a process whose three pipes are streams. It has no timeout by default. */
  execStream(command: Command, options: ProcessOptions = {}): Promise<Process> {
    return Process.start(this.endpoint, command, options);
  }

  /** The default shell, or a named one, which is created with these options when it is first used. */
  shell(name?: string, options: ShellOptions = {}): Shell {
    const { env, ...rest } = options;
    const spec = { ...rest, env: env && Object.entries(env).map(([name, value]) => ({ name, value })) };
    return new Shell(new Session(this.endpoint, "Shell", name, spec));
  }

  /** A conversation with the workspace's agent, which is created with these options at its first prompt. */
  conversation(name?: string, options: ConversationOptions = {}): Conversation {
    return new Conversation(new Session(this.endpoint, "AgentSession", name, options));
  }

  /** Waits until it is as its spec asks, which may be asleep or suspended. It wakes nothing. */
  waitReady({ timeoutMs, signal }: ReadyOptions = {}): Promise<Readiness> {
    return this.endpoint.call("GET", "log/ready", { query: { timeoutMs }, signal });
  }

  async refresh(options: CallOptions = {}): Promise<WorkspaceResource> {
    this.resource = await this.endpoint.context.resources.get<WorkspaceResource>("Workspace", this.name, options);
    return this.resource;
  }

  /** Removes the pod, and waits until it has gone. Calls are refused until `resume`. */
  async suspend(options: ReadyOptions = {}): Promise<Readiness> {
    await this.patch({}, { suspend: true }, options);
    return this.waitReady(options);
  }

  /** Brings back a workspace that is suspended or asleep, and waits for it. */
  async resume(options: ReadyOptions = {}): Promise<Readiness> {
    await this.patch({ annotations: { [WAKE_AT]: new Date().toISOString() } }, { suspend: false }, options);

    const readiness = await this.waitReady(options);
    if (readiness.phase === "Expired") {
      throw new ExpiredError({ code: 410, reason: "Expired", message: `workspace "${this.name}" has expired` });
    }
    return readiness;
  }

  /** It is no error if it has been deleted already. */
  delete(options: CallOptions = {}): Promise<void> {
    return deleteObject(this.endpoint, options);
  }

  /** Deletes the workspace if this handle came from `create`. */
  async [Symbol.asyncDispose](): Promise<void> {
    if (this.isOwned) await this.delete();
  }

  private async patch(metadata: object, spec: WorkspaceSpec, options: CallOptions): Promise<void> {
    // A UID cannot be changed, so the API server refuses this for a later workspace of the same name.
    const patch = { metadata: { ...metadata, uid: this.endpoint.uid }, spec };
    const { resources } = this.endpoint.context;
    this.resource = await resources.patch<WorkspaceResource>("Workspace", this.name, patch, options);
  }
}
