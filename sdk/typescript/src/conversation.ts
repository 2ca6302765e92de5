import { randomUUID } from "node:crypto";
import { type Approval, toApproval } from "./approvals.js";
import type { CallOptions } from "./call-options.js";
import { type Diff, readDiff } from "./diff.js";
import type { Endpoint } from "./endpoint.js";
import type * as wire from "./generated/wire.js";
import { HistoryReader } from "./history.js";
import { type HistoryEvent, toEvent } from "./history-event.js";
import { withRetries } from "./retry.js";
import { deleteObject, type Session } from "./session.js";
import { TurnStream } from "./turn-stream.js";

/** The spec with which an AgentSession is created. One that exists stays as it is. */
export interface ConversationOptions {
  /** The agent's directory, relative to `/workspace`. */
  workingDir?: string;
}

export interface PromptOptions extends CallOptions {
  /** A prompt with the id of an earlier one sends nothing, and gives that turn. Default: a random one. */
  id?: string;
}

export interface HistoryOptions extends CallOptions {
  /** The `seq` after which to start. Default: 0. */
  after?: number;
  /** Go on with new entries, also after a broken connection. */
  follow?: boolean;
}

export interface DiffOptions extends CallOptions {
  /** A number from `checkpoints`. Default: the whole conversation. */
  turn?: number;
}

/** One conversation with a workspace's agent. It takes one turn at a time, and queues the rest. */
export class Conversation {
  private readonly endpoint: Endpoint;

  /** @internal */
  constructor(private readonly session: Session) {
    this.endpoint = session.endpoint;
  }

  /** The resource's name, such as `demo.fix`. */
  get name(): string {
    return this.endpoint.name;
  }

  /** Creates it unless it exists. `prompt` does that by itself. */
  create(options: CallOptions = {}): Promise<void> {
    return this.session.create(options);
  }

  /** This erases its history. */
  delete(options: CallOptions = {}): Promise<void> {
    return deleteObject(this.endpoint, options);
  }

  /** Sends a turn, once, even if the connection breaks. It resolves when the turn is queued. */
  async prompt(text: string, { id = randomUUID(), signal }: PromptOptions = {}): Promise<TurnStream> {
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
  checkpoints({ signal }: CallOptions = {}): Promise<wire.CheckpointList> {
    return this.endpoint.call("GET", "log/checkpoints", { signal });
  }

  /** One turn's changes, by default the whole conversation's. It needs no pod. */
  async diff({ turn, signal }: DiffOptions = {}): Promise<Diff> {
    return readDiff(await this.endpoint.send("GET", "log/diff", { query: { turn }, signal }));
  }

  /**
   * Reverses a turn, by default the latest that changed files, once, even if the connection breaks. It throws a
   * `ConflictError`, and changes nothing, where later edits conflict.
   */
  undo({ turn, id, signal }: wire.Undo & CallOptions = {}): Promise<wire.TurnChanges> {
    const json: wire.Undo = { turn, id: id ?? randomUUID() };
    const send = () => this.endpoint.call<wire.TurnChanges>("POST", "exec/undo", { json, signal });
    return withRetries(this.endpoint.context.retries, signal, send);
  }

  status({ signal }: CallOptions = {}): Promise<wire.ConversationState> {
    return this.endpoint.call("GET", "log/status", { signal });
  }

  /** The requests for permission that wait for an answer. */
  async pendingPermissions(options: CallOptions = {}): Promise<Approval[]> {
    const { pendingPermissions } = await this.status(options);
    return pendingPermissions.map((permission) => toApproval(this.endpoint, permission));
  }

  async *history({ after = 0, follow, signal }: HistoryOptions = {}): AsyncGenerator<HistoryEvent, void> {
    const reader = new HistoryReader(this.endpoint, after, signal);
    for await (const entry of follow ? reader.follow() : reader.read()) yield toEvent(this.endpoint, entry);
  }
}
