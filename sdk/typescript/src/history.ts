// Reads a conversation's history from a position on, over any number of calls. No entry is repeated or skipped.
import { isDeepStrictEqual } from "node:util";
import type { Endpoint } from "./endpoint.js";
import { ConflictError, ProtocolError } from "./errors.js";
import { EVENT_SILENCE_MS, readEvents } from "./events.js";
import type { HistoryEntry, HistoryPage } from "./generated/wire.js";
import { backOff, isTransient, withRetries } from "./retry.js";
import { type Query, readJson, type Response } from "./transport.js";

/** How often in a row a followed history may fail to open. That takes about two minutes. */
const MAX_FAILURES = 28;

export class HistoryReader {
  private last?: HistoryEntry;
  private wasArchived?: boolean;

  constructor(
    private readonly endpoint: Endpoint,
    private after: number,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** The entries that there are now. */
  async *read(retries = 0): AsyncGenerator<HistoryEntry, void> {
    for (;;) {
      const page = await withRetries(retries, this.signal, async () => readJson<HistoryPage>(await this.open({})));
      for (const entry of page.entries) yield this.advance(entry);
      if (!page.more || page.entries.length === 0) return;
    }
  }

  /** Entries without end. With no pod, the archive's come first, and then the error that says why there is none. */
  async *follow(): AsyncGenerator<HistoryEntry, never> {
    let failures = 0;
    for (;;) {
      try {
        const response = await this.open({ follow: true }, EVENT_SILENCE_MS);
        failures = 0;
        for await (const entry of readEvents<HistoryEntry>(response.body)) yield this.advance(entry);
      } catch (error) {
        if (!isTransient(error) || failures >= MAX_FAILURES) throw error;
      }
      await backOff(failures, this.signal);
      failures += 1;
    }
  }

  private advance(entry: HistoryEntry): HistoryEntry {
    if (entry.seq <= this.after) throw new ProtocolError(`the history does not go on after entry ${this.after}`);
    this.after = entry.seq;
    // A copy, since the caller may change the entry.
    this.last = { ...entry };
    return entry;
  }

  private async open(query: Query, silenceMs?: number): Promise<Response> {
    const request = { query: { ...query, after: this.after }, silenceMs, signal: this.signal };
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
    const page = await this.endpoint.call<HistoryPage>("GET", "log", { query, signal: this.signal });
    if (isDeepStrictEqual(page.entries[0], this.last)) return;

    const message = `the pod and the archive differ at entry ${this.after}; read the history again from its start`;
    throw new ConflictError({ code: 409, reason: "Conflict", message });
  }
}
