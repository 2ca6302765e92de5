import { text } from "node:stream/consumers";
import type { CallOptions } from "./call-options.js";
import { type Diff, readDiff } from "./diff.js";
import type { Endpoint } from "./endpoint.js";
import { NotFoundError, StalledError } from "./errors.js";
import type { AgentTaskSpec, AgentTaskStatus } from "./generated/tasks.js";
import type { Summary } from "./generated/wire.js";
import type { Resource } from "./resources.js";
import { backOff, isTransient } from "./retry.js";
import { deleteObject } from "./session.js";

const RESTARTED_AT = "ptyard.dev/restartedAt";
const FRESH = "ptyard.dev/fresh";
const VERDICTS: AgentTaskStatus["phase"][] = ["Succeeded", "Failed", "Cancelled"];

export type TaskResource = Resource<AgentTaskSpec, AgentTaskStatus>;

export interface RetryOptions extends CallOptions {
  /** Default: the one that it has. */
  prompt?: string;
  /** Start in a new workspace, and not from where the last run ended. */
  fresh?: boolean;
}

/** A prompt that ends in a verdict. Its workspace has its name, and that workspace's default conversation is its own. */
export class Task {
  /** The object as it was last read or written. A handle from `client.task` has none before `refresh`. */
  resource?: TaskResource;

  /** @internal */
  constructor(
    private readonly endpoint: Endpoint,
    resource?: TaskResource,
  ) {
    this.resource = resource;
  }

  get name(): string {
    return this.endpoint.name;
  }

  /** As it was last read. It is empty while a retry has not begun, since it would be the earlier run's. */
  get status(): AgentTaskStatus {
    const status = this.resource?.status ?? {};
    const requested = this.resource?.metadata.annotations?.[RESTARTED_AT];
    return requested && requested !== status.restartedAt ? {} : status;
  }

  async refresh(options: CallOptions = {}): Promise<TaskResource> {
    return this.learn(await this.endpoint.context.resources.get<TaskResource>("AgentTask", this.name, options));
  }

  /**
   * Waits for the verdict, whose `phase` is `Succeeded`, `Failed` or `Cancelled`. It throws a `StalledError` if someone
   * has to act. A `signal` ends the wait and leaves the task going.
   */
  async wait({ signal }: CallOptions = {}): Promise<AgentTaskStatus> {
    const { resources, retries } = this.endpoint.context;

    for (let failures = 0; ; failures++) {
      try {
        for await (const resource of resources.watch<TaskResource>("AgentTask", this.name, { signal })) {
          failures = 0;
          this.learn(resource);
          if (VERDICTS.includes(this.status.phase)) return this.status;
          this.throwIfStalled();
        }
      } catch (error) {
        if (!isTransient(error) || failures >= retries) throw error;
      }
      await backOff(failures, signal);
    }
  }

  /** It does not wait. A task whose push has been granted goes on to its own verdict. */
  cancel(options: CallOptions = {}): Promise<void> {
    return this.patch({}, { cancel: true }, options);
  }

  /** Runs it again. The next `wait` gives the new run's verdict. */
  retry({ prompt, fresh, signal }: RetryOptions = {}): Promise<void> {
    const now = new Date().toISOString();
    const annotations = { [RESTARTED_AT]: now, [FRESH]: fresh ? now : null };
    return this.patch({ annotations }, { prompt, cancel: null }, { signal });
  }

  /** Its workspace and its records go with it. It is no error if it has been deleted already. */
  delete(options: CallOptions = {}): Promise<void> {
    return deleteObject(this.endpoint, options);
  }

  /** Its attempts, each with the agent's last message. Like the next two, it needs no pod. */
  summary({ signal }: CallOptions = {}): Promise<Summary> {
    return this.endpoint.call("GET", "log/summary", { signal });
  }

  async verifyLog({ signal }: CallOptions = {}): Promise<string> {
    const { body } = await this.endpoint.send("GET", "log/verify", { signal });
    return text(body);
  }

  /** It also needs the right to read the workspace's files. */
  async diff({ signal }: CallOptions = {}): Promise<Diff> {
    return readDiff(await this.endpoint.send("GET", "log/diff", { signal }));
  }

  private learn(resource: TaskResource): TaskResource {
    if (this.endpoint.uid !== undefined && this.endpoint.uid !== resource.metadata.uid) {
      const message = `task "${this.name}" has been replaced by another of its name`;
      throw new NotFoundError({ code: 404, reason: "NotFound", message });
    }
    this.resource = resource;
    return resource;
  }

  private throwIfStalled(): void {
    const { observedGeneration, conditions = [] } = this.status;
    const stalled = conditions.find(({ type, status }) => type === "Stalled" && status === "True");

    if (stalled && observedGeneration === this.resource?.metadata.generation) {
      throw new StalledError({ code: 409, reason: "Stalled", message: `task "${this.name}": ${stalled.message}` });
    }
  }

  private async patch(metadata: object, spec: object, options: CallOptions): Promise<void> {
    // A UID cannot be changed, so the API server refuses this for a later task of the same name.
    const patch = { metadata: { ...metadata, uid: this.endpoint.uid }, spec };
    this.resource = await this.endpoint.context.resources.patch<TaskResource>("AgentTask", this.name, patch, options);
  }
}
