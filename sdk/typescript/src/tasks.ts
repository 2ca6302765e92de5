import type { CallOptions } from "./call-options.js";
import type { ToBytes } from "./diff.js";
import { type Context, Endpoint } from "./endpoint.js";
import type { AgentTaskSpec } from "./generated/tasks.js";
import { deleteObject } from "./session.js";
import { Task, type TaskResource } from "./task.js";
import type { ListOptions } from "./workspaces.js";

/** The fields of an AgentTask's spec, and its metadata. */
export interface TaskOptions extends AgentTaskSpec, CallOptions {
  name: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

/** The AgentTasks of a namespace. These calls need a kubeconfig or a service account. */
export class Tasks<Bytes> {
  /** @internal */
  constructor(
    private readonly context: Context,
    private readonly toBytes: ToBytes<Bytes>,
  ) {}

  /** Queues a task, and does not wait for it. */
  async create({ name, labels, annotations, signal, ...spec }: TaskOptions): Promise<Task<Bytes>> {
    const metadata = { name, labels, annotations };
    return this.handle(await this.context.resources.create<TaskResource>("AgentTask", metadata, spec, { signal }));
  }

  /** Creates a task and waits for its verdict. One that fails throws nothing, so check `status.phase`. */
  async run(options: TaskOptions): Promise<Task<Bytes>> {
    const task = await this.create(options);
    await task.wait({ signal: options.signal });
    return task;
  }

  async get(name: string, options: CallOptions = {}): Promise<Task<Bytes>> {
    return this.handle(await this.context.resources.get<TaskResource>("AgentTask", name, options));
  }

  async list(options: ListOptions = {}): Promise<Task<Bytes>[]> {
    const resources = await this.context.resources.list<TaskResource>("AgentTask", options.labelSelector, options);
    return resources.map((resource) => this.handle(resource));
  }

  /** It is no error if there is none of that name. */
  async delete(name: string, options: CallOptions = {}): Promise<void> {
    await deleteObject(new Endpoint(this.context, "AgentTask", name), options);
  }

  private handle(resource: TaskResource): Task<Bytes> {
    const { name, uid } = resource.metadata;
    return new Task(new Endpoint(this.context, "AgentTask", name, uid), this.toBytes, resource);
  }
}
