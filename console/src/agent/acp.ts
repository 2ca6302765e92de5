// A tool call and a plan, as ACP's updates describe them.

import { updateEdits, type Edit } from "./edits";
import { blockText, fields, label, list, raw, relative, surplus, text, type Fields } from "./json";
import { limits } from "./limits";

export interface Call {
  kind: string;
  title: string;
  status: string;
  path: string;
  command: string;
  /** The command's directory, unless it is the workspace's. */
  cwd: string;
  /** As JSON, the arguments that the command and its directory do not show. */
  input: string;
  /** The start of the passage that an edit replaces. */
  passage: string;
  output: string;
  /** It is null if the agent ended the command, and absent if the agent does not say. */
  exitCode?: number | null;
  edits: Edit[];
  /** Parts beyond the limit. */
  omitted: number;
}

export const NEW_CALL: Call = {
  kind: "other",
  title: "",
  status: "pending",
  path: "",
  command: "",
  cwd: "",
  input: "",
  passage: "",
  output: "",
  edits: [],
  omitted: 0,
};

const COMMAND_ARGUMENTS = ["command", "cwd", "description"];

function otherArguments(input: Fields): string {
  const shown = typeof input.command === "string" ? COMMAND_ARGUMENTS : [];
  const others = Object.entries(input).filter(([name]) => !shown.includes(name));
  return others.length > 0 ? text(JSON.stringify(Object.fromEntries(others), null, 2)) : "";
}

/** ACP has no field for it, and a command that fails still counts as `completed`. So each agent has a place of its own. */
function exitCodeOf(update: Fields): number | null | undefined {
  const output = fields(update.rawOutput);
  const places = [fields(output.metadata).exit, output.exit_code, fields(fields(update._meta).terminal_exit).exit_code];
  return places.find((code) => typeof code === "number" || code === null);
}

/** An agent fills a call in bit by bit, so what an update leaves out stays. */
export function updateCall(call: Call, update: Fields): Call {
  const input = fields(update.rawInput);
  const kind = label(update.kind) || call.kind;
  const passage = raw(input.oldString ?? input.old_string).slice(0, limits.textChars) || call.passage;
  const output = list(update.content)
    .map((part) => blockText(part.content))
    .filter(Boolean);
  const exitCode = exitCodeOf(update);
  const command = text(input.command);
  // The arguments that came before the command were not yet a command's.
  const earlierInput = command && !call.command ? "" : call.input;

  return {
    kind,
    title: label(update.title) || call.title,
    status: label(update.status) || call.status,
    path: relative(list(update.locations)[0]?.path) || call.path,
    command: command || call.command,
    cwd: input.cwd === "/workspace" ? "" : label(input.cwd) || call.cwd,
    input: otherArguments(input) || earlierInput,
    passage,
    output: text(output.join("\n")) || call.output,
    exitCode: exitCode === undefined ? call.exitCode : exitCode,
    edits: updateEdits(call.edits, update, kind, passage),
    omitted: Math.max(surplus(update.content), call.omitted),
  };
}

export const isOver = (call: Call): boolean => call.status !== "pending" && call.status !== "in_progress";

/** What a call acts on, in one line. */
export function subject(call: Call): string {
  if (call.command) return label(call.command);
  // The location of a command is only its directory.
  if (call.kind === "execute") return call.title;
  return call.edits[0]?.path || call.path || call.title;
}

/** An answer that the agent offers. */
export interface Option {
  id: string;
  /** Whether the agent applies it to later requests too. */
  isLasting: boolean;
}

/** The narrowest option that allows, or that rejects. */
export function option(options: unknown, verb: "allow" | "reject"): Option | undefined {
  const find = (kind: string) => list(options).find((it) => it.kind === kind);
  const once = find(`${verb}_once`);
  const id = raw((once ?? find(`${verb}_always`))?.optionId);
  return id ? { id, isLasting: !once } : undefined;
}

export interface Plan {
  steps: { text: string; status: string }[];
  /** Steps beyond the limit. */
  omitted: number;
}

/** The plan that an update gives. opencode sends none of ACP's, but calls its tool for to-do lists. */
export function planOf(update: Fields): Plan | undefined {
  const saved = update.status === "completed" ? fields(fields(update.rawOutput).metadata).todos : undefined;
  const entries = update.sessionUpdate === "plan" ? update.entries : saved;
  if (!Array.isArray(entries)) return undefined;

  const steps = list(entries).map((step) => ({ text: label(step.content), status: label(step.status) }));
  return { steps, omitted: surplus(entries) };
}
