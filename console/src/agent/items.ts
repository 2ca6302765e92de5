// What a transcript is made of.

import type { Call, Option, Plan } from "./acp";

/** A request for permission. */
export interface Ask {
  id: string;
  /** The call as it stood when the agent asked, which later updates cannot change under the reader's eyes. */
  call: Call;
  allow?: Option;
  reject?: Option;
}

export interface Answer {
  ask: Ask;
  outcome: "approved" | "denied" | "withdrawn";
  by: string;
}

export interface Tool {
  type: "tool";
  id: string;
  call: Call;
  /** Those that still wait. */
  asks: Ask[];
  answers: Answer[];
  endedMs?: number;
}

export interface Prompt {
  type: "prompt";
  turn: string;
  by: string;
  text: string;
  sentMs: number;
  /** It is `unknown` if its start may be in a part of the history that is missing. */
  state: "queued" | "started" | "neverRan" | "unknown";
  /** Why it never ran, unless it was cancelled. */
  cause?: string;
}

export type Content =
  | Prompt
  | Tool
  | { type: "message" | "thought" | "notice" | "gap"; text: string }
  | ({ type: "plan" } & Plan)
  | { type: "end"; turn: string; reason: string; error: string; stderr: string };

export interface Position {
  /** That of the entry which began the item. No two items have the same. */
  key: string;
  /** When it took its place in the transcript. */
  atMs: number;
}

export type Item = Content & Position;
export type ToolItem = Tool & Position;
export type PromptItem = Prompt & Position;

export const toolsOf = (items: Item[]): ToolItem[] => items.filter((item) => item.type === "tool");
