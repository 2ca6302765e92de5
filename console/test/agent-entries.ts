// Entries of a history, as the tests of the conversation view write them.

import type { HistoryEntry } from "@ptyard/sdk/web";
import { toolsOf, type ToolItem } from "../src/agent/items";
import { Transcript, type Snapshot } from "../src/agent/transcript";

/** Entries are numbered in order and are a second apart, unless one gives its own `seq`. */
export function fold(...events: object[]): Snapshot {
  const transcript = new Transcript();
  for (const event of events) {
    const seq = transcript.seq + 1;
    transcript.add({ seq, atMs: seq * 1000, ...event } as HistoryEntry);
  }
  return transcript.snapshot();
}

export const tools = (...events: object[]): ToolItem[] => toolsOf(fold(...events).items);

export const update = (sessionUpdate: string, rest: object): object => ({
  type: "update",
  update: { sessionUpdate, ...rest },
});

export const say = (text: string): object => update("agent_message_chunk", { content: { type: "text", text } });
export const prompt = (turn: string): object => ({ type: "prompt", turn, prompt: [{ type: "text", text: turn }] });
export const started = (turn: string): object => ({ type: "turnStarted", turn });
export const start = (turn: string): object[] => [prompt(turn), started(turn)];
export const end = (turn: string, stopReason = "end_turn"): object => ({ type: "turnEnded", turn, stopReason });

export const run = (command: string, toolCallId = "c"): object => ({
  toolCallId,
  kind: "execute",
  rawInput: { command },
});

export function ask(id: string, toolCall: object = run("ls", id)): object {
  const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind }));
  return { type: "permissionRequested", permission: { id, toolCall, options } };
}

export function answer(id: string, allowed: boolean, by = "admin"): object {
  return { type: "permissionAnswered", id, optionId: "x", allowed, by };
}
