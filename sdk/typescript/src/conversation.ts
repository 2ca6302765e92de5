import { type Approval, toApproval } from "./approvals.js";
import { type MaybeArchived, readJsonRecord, type RecordOptions } from "./archive.js";
import type { CallOptions } from "./call-options.js";
import { type Diff, readDiff, type ToBytes } from "./diff.js";
import type { Endpoint } from "./endpoint.js";
import { EVENT_SILENCE_MS } from "./events.js";
import { followEvents, type FollowOptions } from "./follow.js";
import type { AgentSessionSpec, AgentSessionStatus } from "./generated/conversations.js";
import type * as wire from "./generated/wire.js";
import { HistoryReader } from "./history.js";
import { type HistoryEvent, toEvent } from "./history-event.js";
import { randomHex } from "./random.js";
import type { Resource } from "./resources.js";
import { withRetries } from "./retry.js";
import { type CreateSessionOptions, deleteObject, type Session } from "./session.js";
import { TurnStream } from "./turn-stream.js";

export type ConversationResource = Resource<AgentSessionSpec, AgentSessionStatus>;

/** The spec with which an AgentSession is created. One that exists stays as it is. */
export interface ConversationOptions {
  /** The agent's directory, relative to `/workspace`. */
  workingDir?: string;
}

export interface PromptOptions extends CallOptions {
  /** A prompt with the id of an earlier one sends nothing, and gives that turn. Default: a random one. */
  id?: string;
}

export interface CommandLogOptions extends FollowOptions {
  /** The `seq` after which to start. Default: 0. */
  after?: number;
  /** Go on with new entries, also after a broken connection. */
  follow?: boolean;
}

export interface HistoryOptions extends CommandLogOptions, RecordOptions {}

export interface HistoryPageOptions extends RecordOptions {
  after?: number;
  /** The most entries. A page also ends once it has passed 1 MiB. */
  limit?: number;
}

export interface DiffOptions extends RecordOptions {
  /** A number from `checkpoints`. Default: the whole conversation. */
  turn?: number;
}

/** One conversation with a workspace's agent. It takes one turn at a time, and queues the rest. */
export class Conversation<Bytes> {
  private readonly endpoint: Endpoint;

  /** @internal */
  constructor(
    private readonly session: Session,
    private readonly toBytes: ToBytes<Bytes>,
  ) {
    this.endpoint = session.endpoint;
  }

  /** The resource's name, such as `demo.fix`. */
  get name(): string {
    return this.endpoint.name;
  }

  /** Creates it unless it exists. `prompt` does that by itself. */
  create(options: CreateSessionOptions = {}): Promise<void> {
    return this.session.create(options);
  }

  /** This erases its history. */
  delete(options: CallOptions = {}): Promise<void> {
    return deleteObject(this.endpoint, options);
  }

  /** Sends a turn, once, even if the connection breaks. It resolves when the turn is queued. */
  async prompt(text: string, { id = randomHex(), signal }: PromptOptions = {}): Promise<TurnStream> {
    const json: wire.Prompt = { text, id };
    const send = () => this.endpoint.call<wire.Turn>("POST", "exec/prompt", { json, signal });
    return new TurnStream(this.endpoint, await this.session.onDemandWithRetries(signal, send), signal);
  }

  /** Waits for a turn, by default the latest. */
  wait(options: wire.WaitTurn & CallOptions = {}): Promise<wire.Turn> {
    return this.endpoint.post("exec/wait", options);
  }

  /** Cancels a turn, by default all that are open. */
  cancel(options: wire.CancelTurn & CallOptions = {}): Promise<wire.ConversationState> {
    return this.endpoint.post("exec/cancel", options);
  }

  /** Ends the agent's running command, and the turn goes on. It throws a `ConflictError` if none runs. */
  interrupt(options: wire.InterruptCommand & CallOptions = {}): Promise<wire.AgentCommand> {
    return this.endpoint.post("exec/interrupt", options);
  }

  /** What each turn changed, with the numbers that `diff` and `undo` take. */
  async checkpoints(options: RecordOptions = {}): Promise<wire.CheckpointList & MaybeArchived> {
    return readJsonRecord(await this.endpoint.getRecord("log/checkpoints", options));
  }

  /** One turn's changes, by default the whole conversation's. It needs no pod. */
  async diff(options: DiffOptions = {}): Promise<Diff<Bytes>> {
    return readDiff(await this.endpoint.getRecord("log/diff", options, { turn: options.turn }), this.toBytes);
  }

  /**
   * Reverses a turn, by default the latest that changed files, once, even if the connection breaks. It throws a
   * `ConflictError`, and changes nothing, where later edits conflict.
   */
  undo({ turn, id, signal }: wire.Undo & CallOptions = {}): Promise<wire.TurnChanges> {
    const json: wire.Undo = { turn, id: id ?? randomHex() };
    const send = () => this.endpoint.call<wire.TurnChanges>("POST", "exec/undo", { json, signal });
    return withRetries(this.endpoint.context.retries, signal, send);
  }

  async status(options: RecordOptions = {}): Promise<wire.ConversationState & MaybeArchived> {
    return readJsonRecord(await this.endpoint.getRecord("log/status", options));
  }

  /** The requests for permission that wait for an answer. */
  async pendingPermissions(options: CallOptions = {}): Promise<Approval[]> {
    const { pendingPermissions } = await this.status(options);
    return pendingPermissions.map((permission) => toApproval(this.endpoint, permission));
  }

  /** Answers a request for permission with one of its options. It throws a `ConflictError` if it no longer waits. */
  answer(options: wire.Decision & CallOptions): Promise<wire.ConversationState> {
    return this.endpoint.post("exec/permission", options);
  }

  async *history({ after = 0, follow, ...options }: HistoryOptions = {}): AsyncGenerator<HistoryEvent, void> {
    const reader = new HistoryReader(this.endpoint, after, options);
    for await (const entry of follow ? reader.follow() : reader.read(options.retries))
      yield toEvent(this.endpoint, entry);
  }

  async historyPage(options: HistoryPageOptions = {}): Promise<wire.HistoryPage & MaybeArchived> {
    const { after, limit } = options;
    return readJsonRecord(await this.endpoint.getRecord("log", options, { after, limit }));
  }

  /** The starts, the output and the ends of the commands that the agent runs. It needs a pod. */
  async *commands({ after, follow, ...options }: CommandLogOptions = {}): AsyncGenerator<wire.CommandEntry, void> {
    const { signal } = options;

    if (follow) {
      const open = () => {
        const request = { query: { after, follow }, silenceMs: EVENT_SILENCE_MS, signal };
        return this.endpoint.send("GET", "log/commands", request);
      };
      for await (const entry of followEvents<wire.CommandEntry>(open, options)) {
        after = entry.seq;
        yield entry;
      }
    }

    for (;;) {
      const page = await withRetries(options.retries ?? 0, signal, () => this.commandsPage({ after, signal }));
      options.onOpen?.({});
      after = page.entries.at(-1)?.seq;
      yield* page.entries;
      if (!page.more || after === undefined) return;
    }
  }

  /** One page of `commands`, with those that run now. */
  commandsPage({ after, signal }: CallOptions & { after?: number } = {}): Promise<wire.CommandLogPage> {
    return this.endpoint.call("GET", "log/commands", { query: { after }, signal });
  }
}
