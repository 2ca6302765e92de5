// Folds a conversation's history into what a person reads. An item that changes is replaced, never mutated.

import type { HistoryEntry } from "@ptyard/sdk/web";
import { cut } from "../text";
import { isOver, NEW_CALL, option, planOf, updateCall } from "./acp";
import { editChars } from "./edits";
import { toolsOf, type Answer, type Content, type Item, type Position, type Tool, type ToolItem } from "./items";
import { blockText, fields, label, list, surplus, text, type Fields } from "./json";
import { limits } from "./limits";
import { PromptQueue } from "./prompt-queue";

/** How the server begins its notice of a gap. */
const GAP = "Part of this history is missing";

type Entry<Type> = Extract<HistoryEntry, { type: Type }>;

export interface Snapshot {
  /** Each prompt is followed by its own work, and those that still wait come last. */
  items: Item[];
  /** The id of the turn that has started and not ended. */
  running?: string;
  /** Whether the oldest items were left out, because of the page's limits. */
  isTrimmed: boolean;
}

export class Transcript {
  /** The last entry that was read. */
  seq = 0;
  private atMs = 0;
  /** The items of earlier turns. Agents reuse the ids of tool calls, so updates cannot reach these. */
  private past: Item[] = [];
  private current: Item[] = [];
  private readonly queue = new PromptQueue();
  private running?: string;
  private isTrimmed = false;

  snapshot(): Snapshot {
    const items = [...this.past, ...this.current, ...this.queue.prompts];
    return { items, running: this.running, isTrimmed: this.isTrimmed };
  }

  add(entry: HistoryEntry): void {
    if (!(entry.seq > this.seq)) return;
    const firstMissing = this.seq + 1;
    this.seq = entry.seq;
    this.atMs = Number(entry.atMs);

    const isGapNotice = entry.type === "notice" && text(entry.text).startsWith(GAP);
    if (isGapNotice) {
      this.gap(text(entry.text));
    } else {
      const isUnannounced = entry.seq > firstMissing && this.current.at(-1)?.type !== "gap";
      if (isUnannounced) this.gap(`${GAP}: entries ${firstMissing} to ${entry.seq - 1} are no longer kept.`);
      this.apply(entry);
    }

    // Most entries are chunks of a message, which add no item and no edit.
    const isChunk = entry.type === "update" && fields(entry.update).sessionUpdate === "agent_message_chunk";
    if (!isChunk || this.past.length + this.current.length > limits.transcriptItems) this.trim();
  }

  private apply(entry: HistoryEntry): void {
    switch (entry.type) {
      case "prompt":
        return this.prompted(entry);
      case "turnStarted":
        return this.started(label(entry.turn));
      case "update":
        return this.updated(fields(entry.update));
      case "permissionRequested":
        return this.asked(fields(entry.permission));
      case "permissionAnswered":
        return this.answered(label(entry.id), outcomeOf(entry), label(entry.by));
      case "turnEnded":
        return this.ended(entry);
      case "notice":
        return this.put({ type: "notice", text: text(entry.text) });
    }
  }

  private gap(notice: string): void {
    this.current.push({ type: "gap", text: notice, key: `before ${this.seq}`, atMs: this.atMs });
    this.queue.markUnknown();
  }

  private prompted(entry: Entry<"prompt">): void {
    const blocks = list(entry.prompt).map(blockText);
    if (surplus(entry.prompt) > 0) blocks.push(`[${surplus(entry.prompt)} more parts]`);

    const said = { turn: label(entry.turn), by: label(entry.by), text: text(blocks.join("\n")), sentMs: this.atMs };
    this.queue.add({ type: "prompt", ...said, state: "queued", ...this.position() });
  }

  private started(turn: string): void {
    const prompt = this.queue.find(turn);
    this.closeTurn();
    this.past.push(...this.queue.takeUpTo(prompt));

    this.running = turn;
    if (prompt) this.current.push({ ...prompt, state: "started", atMs: this.atMs });
    else this.put({ type: "notice", text: "A turn starts here. Its prompt is missing from the history." });
  }

  private ended(entry: Entry<"turnEnded">): void {
    const turn = label(entry.turn);
    const reason = label(entry.stopReason);
    const error = text(entry.error);
    const waiting = this.queue.find(turn);

    if (waiting?.state === "queued") {
      this.queue.markNeverRan(waiting, reason === "cancelled" ? "" : error || reason);
    } else {
      const end = { type: "end", turn, reason, error, stderr: text(entry.stderr) } as const;
      if (waiting) this.current.push(...this.queue.takeUpTo(waiting), waiting);
      this.put(end);
      this.closeTurn();
    }

    const isIdle = this.running === undefined && this.current.length === 0;
    if (isIdle) this.past.push(...this.queue.takeEnded());
  }

  /** Nothing runs or waits once its turn has ended, even if the agent never said so. */
  private closeTurn(): void {
    for (const ask of toolsOf(this.current).flatMap((tool) => tool.asks)) this.answered(ask.id, "withdrawn", "");
    for (const tool of toolsOf(this.current)) {
      if (isOver(tool.call)) continue;
      this.put({ ...tool, call: { ...tool.call, status: "unfinished" }, endedMs: this.atMs }, tool);
    }

    this.past.push(...this.current);
    this.current = [];
    this.running = undefined;
  }

  private updated(update: Fields): void {
    const kind = update.sessionUpdate;
    const plan = planOf(update);

    if (plan) {
      // The call that saved a plan says nothing that the plan does not.
      const call = this.findTool(update.toolCallId);
      if (call?.answers.length === 0) this.current = this.current.filter((item) => item !== call);
      else if (call) this.toolUpdated(update);

      const earlier = this.current.find((item) => item.type === "plan");
      this.put({ type: "plan", ...plan }, earlier);
    } else if (kind === "agent_message_chunk") {
      this.chunkAdded("message", blockText(update.content));
    } else if (kind === "agent_thought_chunk") {
      this.chunkAdded("thought", blockText(update.content));
    } else if (kind === "tool_call" || kind === "tool_call_update") {
      this.toolUpdated(update);
    }
  }

  private chunkAdded(type: "message" | "thought", chunk: string): void {
    const last = this.current.at(-1);
    if (last?.type === type) this.put({ type, text: cut(last.text + chunk, limits.textChars) }, last);
    else if (chunk) this.put({ type, text: chunk });
  }

  private toolUpdated(update: Fields): void {
    const found = this.findTool(update.toolCallId);
    const reusesId = found && update.sessionUpdate === "tool_call" && isOver(found.call);
    const old = reusesId ? undefined : found;

    const tool = old ?? newTool(update.toolCallId);
    const call = updateCall(tool.call, update);
    this.put({ ...tool, call, endedMs: isOver(call) ? (tool.endedMs ?? this.atMs) : undefined }, old);
  }

  private asked({ id, kind, toolCall, options }: Fields): void {
    const { toolCallId } = fields(toolCall);
    const old = this.findTool(toolCallId);
    const tool = old ?? newTool(toolCallId);

    const call = updateCall(tool.call, { kind, ...fields(toolCall) });
    const ask = { id: label(id), call, allow: option(options, "allow"), reject: option(options, "reject") };
    this.put({ ...tool, call, asks: [...tool.asks, ask].slice(0, limits.parts) }, old);
  }

  private answered(id: string, outcome: Answer["outcome"], by: string): void {
    for (const tool of toolsOf(this.current)) {
      const ask = tool.asks.find((it) => it.id === id);
      if (!ask) continue;

      const answers = [...tool.answers, { ask, outcome, by }].slice(-limits.parts);
      this.put({ ...tool, asks: tool.asks.filter((it) => it !== ask), answers }, tool);
    }
  }

  private findTool(callId: unknown): ToolItem | undefined {
    const id = label(callId);
    return id ? toolsOf(this.current).findLast((tool) => tool.id === id) : undefined;
  }

  private position(): Position {
    return { key: String(this.seq), atMs: this.atMs };
  }

  /** Adds an item to the running turn, or puts it in the place of `old`. */
  private put(content: Content, old?: Item): void {
    if (old) this.current[this.current.lastIndexOf(old)] = { ...content, key: old.key, atMs: old.atMs };
    else this.current.push({ ...content, ...this.position() });
  }

  private trim(): void {
    while (isOverLimit([...this.past, ...this.current])) {
      const items = this.past.length > 0 ? this.past : this.current;
      // A request that still waits stays, or nobody could answer it here.
      const oldest = items.findIndex((item) => item.type !== "tool" || item.asks.length === 0);
      items.splice(Math.max(0, oldest), 1);
      this.isTrimmed = true;
    }
  }
}

function isOverLimit(items: Item[]): boolean {
  const chars = toolsOf(items).reduce((sum, tool) => sum + editChars(tool.call.edits), 0);
  return items.length > limits.transcriptItems || chars > limits.transcriptEditChars;
}

function newTool(callId: unknown): Tool {
  return { type: "tool", id: label(callId), call: NEW_CALL, asks: [], answers: [] };
}

function outcomeOf(entry: Entry<"permissionAnswered">): Answer["outcome"] {
  if (typeof entry.optionId !== "string") return "withdrawn";
  return entry.allowed ? "approved" : "denied";
}
