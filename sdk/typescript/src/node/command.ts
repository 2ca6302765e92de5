// What `exec` and `execStream` share: how a command is given, and how its end is told.
import { PtyardError } from "../errors.js";
import type * as wire from "../generated/wire.js";

/** A program and its arguments, which no shell reads, or else text for the user's shell. */
export type Command = readonly string[] | string;

export interface ProcessOptions {
  /** Absolute, relative to `/workspace`, or under `~`. */
  cwd?: string;
  /** On top of the workspace's variables. */
  env?: Record<string, string>;
  /** After this, the process and all that it started are ended. */
  timeoutMs?: number;
  /** Cancels the command. */
  signal?: AbortSignal;
}

/** The end of a process that ran to completion. */
export interface Exit {
  /** The process's own, or 128 plus the number of the `signal` that ended it. */
  exitCode: number;
  signal?: string;
  runningMs: number;
}

export interface Output<T> {
  stdout: T;
  stderr: T;
  /** Whether either had more than `maxBytes`. */
  truncated: boolean;
}

export type Ending = Pick<wire.CommandResult, "status" | "exitCode" | "signal" | "runningMs">;

/** A command has no exit code. It is thrown, because `if (result.exitCode)` would take a null for success. */
export class CommandError extends PtyardError {
  constructor(
    message: string,
    readonly status: Ending["status"],
    /** What it printed until then. A stream has delivered that already. */
    readonly output?: Output<string | Buffer>,
  ) {
    super(message);
  }
}

export class CommandTimeoutError extends CommandError {}
export class CommandCancelledError extends CommandError {}
/** The pod stopped first. What the command did until then stays done. */
export class CommandLostError extends CommandError {}

export function describeProcess(command: Command, { cwd, env, timeoutMs }: ProcessOptions) {
  const program = typeof command === "string" ? { shell: command } : { command: [...command] };
  return { ...program, cwd, env, timeoutMs };
}

/** Throws unless the process completed. */
export function exitOf({ status, exitCode, signal, runningMs }: Ending, output?: Output<string | Buffer>): Exit {
  if (status === "completed" && typeof exitCode === "number") {
    return { exitCode, signal: signal ?? undefined, runningMs };
  }

  switch (status) {
    case "timedOut":
      throw new CommandTimeoutError(`the command timed out after ${runningMs} ms`, status, output);
    case "cancelled":
      throw new CommandCancelledError("the command was cancelled", status, output);
    case "lost":
      throw new CommandLostError("the command was lost with its pod", status, output);
    default:
      throw new CommandError(`the command ended as "${status}", with no exit code`, status, output);
  }
}
