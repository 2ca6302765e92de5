import type { HandleOptions } from "./call-options.js";
import { type BrokerResource, Collection, type TemplateResource } from "./collection.js";
import { Conversation } from "./conversation.js";
import { type Context, Endpoint } from "./endpoint.js";
import type { Platform } from "./platform.js";
import { Session } from "./session.js";
import { Task } from "./task.js";
import { Tasks } from "./tasks.js";
import type { BaseWorkspace } from "./workspace.js";
import { Workspaces } from "./workspaces.js";

export const DEFAULT_RETRIES = 5;

/** The way to one namespace. Making a handle sends nothing. */
export abstract class BaseClient<Workspace extends BaseWorkspace<Shell, Bytes>, Shell, Bytes> {
  /** @internal */
  constructor(
    private readonly platform: Platform<Workspace, Shell, Bytes>,
    /** @internal */
    protected readonly context: Context,
  ) {}

  get namespace(): string {
    return this.context.namespace;
  }

  get workspaces(): Workspaces<Workspace> {
    return new Workspaces(this.context, this.platform);
  }

  get tasks(): Tasks<Bytes> {
    return new Tasks(this.context, this.platform.toBytes);
  }

  get templates(): Collection<TemplateResource> {
    return new Collection(this.context.resources, "WorkspaceTemplate");
  }

  get brokers(): Collection<BrokerResource> {
    return new Collection(this.context.resources, "AccessBroker");
  }

  /** A handle on a workspace that exists. It also serves a client with only a gateway. */
  workspace(name: string, { uid }: HandleOptions = {}): Workspace {
    return this.platform.workspace(new Endpoint(this.context, "Workspace", name, uid));
  }

  /** A handle on a task that exists. A client with only a gateway can read its records. */
  task(name: string, { uid }: HandleOptions = {}): Task<Bytes> {
    return new Task(new Endpoint(this.context, "AgentTask", name, uid), this.platform.toBytes);
  }

  /** A handle on a Shell that exists, by the resource's whole name. It creates nothing. */
  shell(name: string, { uid }: HandleOptions = {}): Shell {
    return this.platform.shell(new Session(new Endpoint(this.context, "Shell", name, uid)));
  }

  /** A handle on an AgentSession that exists, by the resource's whole name. It creates nothing. */
  conversation(name: string, { uid }: HandleOptions = {}): Conversation<Bytes> {
    return new Conversation(new Session(new Endpoint(this.context, "AgentSession", name, uid)), this.platform.toBytes);
  }
}
