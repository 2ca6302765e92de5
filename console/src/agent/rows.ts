// Joins the history with the log of commands. Neither has the other's ids, so they are matched by text and time.

import { isOver, NEW_CALL } from "./acp";
import type { Command } from "./command-log";
import { toolsOf, type Item, type ToolItem } from "./items";

/** A command can start a moment before the agent reports its call. */
const REPORT_DELAY_MS = 5000;
/** The log cuts a command at 4 KiB, which holds at least this many characters. */
const COMPARED_CHARS = 1000;

export interface Row {
  item: Item;
  /** The command that a tool call runs, while the pod's log has it. */
  command?: Command;
}

const comparable = (line: string) => line.replace(/\s+/g, " ").trim().slice(0, COMPARED_CHARS);

function couldHaveRun(tool: ToolItem, command: Command): boolean {
  const wasRefused = tool.answers.some((answer) => answer.outcome !== "approved");
  if (tool.asks.length > 0 || wasRefused || !tool.call.command) return false;

  const isInTime = tool.atMs - REPORT_DELAY_MS <= command.startedMs && command.startedMs <= (tool.endedMs ?? Infinity);
  return isInTime && comparable(tool.call.command) === comparable(command.line);
}

/** Stands for a command that has no call in the history, such as a subagent's. */
function standIn(command: Command): ToolItem {
  const status = command.end ? "completed" : "in_progress";
  const call = { ...NEW_CALL, kind: "execute", command: command.line, title: "a command", status };
  return { type: "tool", id: "", call, asks: [], answers: [], key: `command ${command.id}`, atMs: command.startedMs };
}

export function toRows(items: Item[], commands: Command[]): Row[] {
  const tools = toolsOf(items);
  const matches = new Map<Item, Command>();
  const unmatched: Command[] = [];
  for (const command of commands) {
    const tool = tools.find((it) => !matches.has(it) && couldHaveRun(it, command));
    if (tool) matches.set(tool, command);
    else unmatched.push(command);
  }

  const rows: Row[] = items.map((item) => ({ item, command: matches.get(item) }));
  for (const command of unmatched) {
    const before = rows.findLastIndex(({ item }) => isWork(item) && item.atMs <= command.startedMs);
    // One that has ended belongs to a part of the history that is not shown, or is known only by its end.
    if (command.end && (before < 0 || !command.line)) continue;
    rows.splice(before + 1, 0, { item: standIn(command), command });
  }
  return rows;
}

const isWork = (item: Item) => item.type !== "prompt" || item.state === "started";

/** What the history says of when the log of commands is worth reading. */
export interface Activity {
  /** Whether a command may start or run. */
  mayRun: boolean;
  /** It changes when a command may have come and gone. */
  version: string;
}

/** Any open call counts, since a subagent's commands run under a call of another kind. */
export function activityOf(items: Item[], isWorking: boolean, hasGap: boolean): Activity {
  const tools = toolsOf(items.slice(items.findLastIndex((item) => item.type === "end") + 1));
  const open = tools.filter((tool) => !isOver(tool.call));

  return {
    mayRun: isWorking && (hasGap || open.some((tool) => tool.asks.length === 0)),
    version: `${items.findLast((item) => item.type === "end")?.key} ${tools.length - open.length}`,
  };
}
