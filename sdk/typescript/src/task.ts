import { type MaybeArchived, readJsonRecord, readTextRecord, type RecordOptions, type TextRecord } from "./archive.js";
import type { CallOptions, UpdateOptions } from "./call-options.js";
import { type Diff, readDiff, type ToBytes } from "./diff.js";
import type { Endpoint } from "./endpoint.js";
import { NotFoundError, StalledError } from "./errors.js";
import type { AgentTaskSpec, AgentTaskStatus } from "./generated/tasks.js";
import type { Summary } from "./generated/wire.js";
import { type MergePatch, type Resource, RESTARTED_AT } from "./resources.js";
import { backOff, isTransient } from "./retry.js";
import { deleteObject } from "./session.js";

const FRESH = "ptyard.dev/fresh";
const FIRST_PROMPT = "ptyard.dev/firstPrompt";
/** All of an object's annotations together may have 256 KiB. */
const KEPT_PROMPT_BYTES = 64 * 1024;
const VERDICTS: AgentTaskStatus["phase"][] = ["Succeeded", "Failed", "Cancelled"];

export type TaskResource = Resource<AgentTaskSpec, AgentTaskStatus>;

export interface RetryOptions extends UpdateOptions {
  /** Default: the one that it has. The first is kept in the annotation `ptyard.dev/firstPrompt`. */
  prompt?: string;
  /** Start in a new workspace, and not from where the last run ended. */
  fresh?: boolean;
  /** Replaces these limits, which cover the earlier runs too. */
  budget?: AgentTaskSpec["budget"];
}

/** A prompt that ends in a verdict. Its workspace has its name, and that workspace's default conversation is its own. */
export class Task<Bytes> {
  /** The object as it was last read or written. A handle from `client.task` has none before `refresh`. */
  resource?: TaskResource;

  /** @internal */
  constructor(
    private readonly endpoint: Endpoint,
    private readonly toBytes: ToBytes<Bytes>,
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
  async cancel(options: CallOptions = {}): Promise<void> {
    await this.update({ cancel: true }, options);
  }

  /** Merges these fields into its spec. */
  async update(spec: MergePatch<AgentTaskSpec>, options: UpdateOptions = {}): Promise<TaskResource> {
    return this.learn(await this.endpoint.patch<TaskResource>({ spec }, options));
  }

  /** Runs it again. The next `wait` gives the new run's verdict. */
  async retry(options: RetryOptions = {}): Promise<void> {
    const { prompt, fresh, budget } = options;
    const now = new Date().toISOString();
    const annotations: Record<string, string | null> = { [RESTARTED_AT]: now, [FRESH]: fresh ? now : null };
    if (prompt !== undefined) annotations[FIRST_PROMPT] = fresh ? null : firstPrompt(await this.refresh(options));

    const spec = { prompt, budget, cancel: null };
    this.learn(await this.endpoint.patch<TaskResource>({ annotations, spec }, options));
  }

  /** Its workspace and its records go with it. It is no error if it has been deleted already. */
  delete(options: CallOptions = {}): Promise<void> {
    return deleteObject(this.endpoint, options);
  }

  /** Its attempts, each with the agent's last message. Like its verify log and its diff, it needs no pod. */
  async summary(options: RecordOptions = {}): Promise<Summary & MaybeArchived> {
    return readJsonRecord(await this.endpoint.getRecord("log/summary", options));
  }

  async verifyLog(options: RecordOptions = {}): Promise<string> {
    return (await this.readVerifyLog(options)).text;
  }

  /** The same as `verifyLog`, and whether the archive answered. */
  async readVerifyLog(options: RecordOptions = {}): Promise<TextRecord> {
    return readTextRecord(await this.endpoint.getRecord("log/verify", options));
  }

  /** It also needs the right to read the workspace's files. */
  async diff(options: RecordOptions = {}): Promise<Diff<Bytes>> {
    return readDiff(await this.endpoint.getRecord("log/diff", options), this.toBytes);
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
}

function firstPrompt({ metadata, spec }: TaskResource): string {
  const prompt = metadata.annotations?.[FIRST_PROMPT] ?? spec.prompt;
  const { read } = new TextEncoder().encodeInto(prompt, new Uint8Array(KEPT_PROMPT_BYTES));
  return prompt.slice(0, read);
}
