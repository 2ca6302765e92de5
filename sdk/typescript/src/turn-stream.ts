import type { CallOptions } from "./call-options.js";
import type { Endpoint } from "./endpoint.js";
import type * as wire from "./generated/wire.js";
import { HistoryReader } from "./history.js";
import { type HistoryEvent, toEvent } from "./history-event.js";
import { withRetries } from "./retry.js";

/**
 * A turn that has been sent. Iterate over it for its events, from `prompt` to `turnEnded`, and then `wait` gives its
 * result. It resumes after a broken connection. Leaving the loop or aborting leaves the turn going; `cancel` ends it.
 */
export class TurnStream implements AsyncIterable<HistoryEvent> {
  /** @internal */
  constructor(
    private readonly endpoint: Endpoint,
    private readonly turn: wire.Turn,
    private readonly signal: AbortSignal | undefined,
  ) {}

  get id(): string {
    return this.turn.id;
  }

  /** Waits for the end, or for `timeoutMs` (an hour). The turn went well if its `stopReason` is `end_turn`. */
  wait(options: CallOptions & { timeoutMs?: number } = {}): Promise<wire.Turn> {
    return this.endpoint.post("exec/wait", { signal: this.signal, ...options, id: this.id });
  }

  cancel(options: CallOptions = {}): Promise<wire.ConversationState> {
    return this.endpoint.post("exec/cancel", { ...options, id: this.id });
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<HistoryEvent, void> {
    const { retries } = this.endpoint.context;
    const filter = new TurnFilter(this.turn);
    const reader = new HistoryReader(this.endpoint, Math.max(this.turn.seq - 1, 0), { signal: this.signal });

    let status = this.turn.status;
    if (status !== "completed") {
      for await (const entry of reader.follow()) {
        if (filter.accepts(entry)) yield toEvent(this.endpoint, entry);
        if (filter.isOver) return;
        if (entry.type !== "notice" && !filter.followsGap) continue;

        // The turn's start or its end may be in a part of the history that is missing.
        status = (await withRetries(retries, this.signal, () => this.wait({ timeoutMs: 0 }))).status;
        if (status === "completed") break;
        if (status === "running" && filter.followsGap) filter.isRunning = true;
      }
    }

    // The turn has ended, so the history has all of it that it will ever have.
    for await (const entry of reader.read(retries)) {
      if (filter.accepts(entry)) yield toEvent(this.endpoint, entry);
      if (filter.isOver) return;
    }
  }
}

/** Tells one turn's entries from those of the turns before and behind it in the queue. Updates name no turn. */
class TurnFilter {
  isRunning = false;
  isOver = false;
  /** Whether entries are missing just before the last one. */
  followsGap = false;
  private nextSeq: number;

  constructor(private readonly turn: wire.Turn) {
    this.nextSeq = turn.seq;
  }

  accepts(entry: wire.HistoryEntry): boolean {
    this.followsGap = entry.seq > this.nextSeq;
    this.nextSeq = entry.seq + 1;

    switch (entry.type) {
      case "prompt":
        return entry.turn === this.turn.id;
      case "turnStarted":
        this.isRunning = entry.turn === this.turn.id;
        return this.isRunning;
      case "turnEnded":
        this.isOver = entry.turn === this.turn.id;
        return this.isOver;
      case "notice":
        return true;
      default:
        return this.isRunning;
    }
  }
}
