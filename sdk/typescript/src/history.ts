// Reads a conversation's history from a position on, over any number of calls. No entry is repeated or skipped.
import { readJsonRecord, type RecordOptions } from "./archive.js";
import type { Endpoint } from "./endpoint.js";
import { ConflictError, ProtocolError } from "./errors.js";
import { EVENT_SILENCE_MS } from "./events.js";
import { followEvents, type FollowOptions } from "./follow.js";
import type { HistoryEntry, HistoryPage } from "./generated/wire.js";
import { withRetries } from "./retry.js";
import type { Query, Response } from "./transport.js";

export class HistoryReader {
  private last?: HistoryEntry;
  private wasArchived?: boolean;

  constructor(
    private readonly endpoint: Endpoint,
    private after: number,
    private readonly options: FollowOptions & RecordOptions,
  ) {}

  /** The entries that there are now. */
  async *read(retries = 0): AsyncGenerator<HistoryEntry, void> {
    const readPage = async () => readJsonRecord<HistoryPage>(await this.open({}));
    for (;;) {
      const page = await withRetries(retries, this.options.signal, readPage);
      this.options.onOpen?.({ archived: page.archived });
      for (const entry of page.entries) yield this.advance(entry);
      if (!page.more || page.entries.length === 0) return;
    }
  }

  /** Entries without end. With no pod, the archive's come first, and then the error that says why there is none. */
  async *follow(): AsyncGenerator<HistoryEntry, void> {
    const open = () => this.open({ follow: true }, EVENT_SILENCE_MS);
    for await (const entry of followEvents<HistoryEntry>(open, this.options)) yield this.advance(entry);
  }

  private advance(entry: HistoryEntry): HistoryEntry {
    if (entry.seq <= this.after) throw new ProtocolError(`the history does not go on after entry ${this.after}`);
    this.after = entry.seq;
    // A copy, since the caller may change the entry.
    this.last = { ...entry };
    return entry;
  }

  private async open(query: Query, silenceMs?: number): Promise<Response> {
    const { archived, signal } = this.options;
    const request = { query: { ...query, after: this.after, archived: archived || undefined }, silenceMs, signal };
    const response = await this.endpoint.send("GET", "log", request);

    const isArchived = "x-ptyard-archived" in response.headers;
    try {
      if (this.last && isArchived !== this.wasArchived) await this.checkPosition();
    } catch (error) {
      response.close();
      throw error;
    }
    this.wasArchived = isArchived;
    return response;
  }

  /** A pod and the archive number entries alike only until a history starts over. */
  private async checkPosition(): Promise<void> {
    const query = { after: this.after - 1, limit: 1 };
    const page = await this.endpoint.call<HistoryPage>("GET", "log", { query, signal: this.options.signal });
    if (isSameJson(page.entries[0], this.last)) return;

    const message = `the pod and the archive differ at entry ${this.after}; read the history again from its start`;
    throw new ConflictError({ code: 409, reason: "Conflict", message });
  }
}

/** The order of an object's members does not count. */
function isSameJson(first: unknown, second: unknown): boolean {
  if (typeof first !== "object" || typeof second !== "object" || !first || !second) return first === second;
  if (Array.isArray(first) !== Array.isArray(second)) return false;

  const members = Object.entries(first);
  const others = new Map(Object.entries(second));
  return members.length === others.size && members.every(([name, value]) => isSameJson(value, others.get(name)));
}
