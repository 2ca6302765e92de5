import { Buffer } from "node:buffer";
import type { Platform } from "../platform.js";
import { BaseWorkspace } from "../workspace.js";
import type { Command, ProcessOptions } from "./command.js";
import { exec, type ExecOptions, type ExecResult } from "./exec.js";
import { Files } from "./files.js";
import { Process } from "./process.js";
import { Shell } from "./shell.js";

/** One pod and its volume. Calls wait for it to start, and wake it if it sleeps. */
export class Workspace extends BaseWorkspace<Shell, Buffer> {
  readonly files: Files = new Files(this.endpoint);

  /**
   * Runs a process to its end. An array is a program and its arguments, and a string is text for the user's shell.
   * Any exit code is a result. A command that timed out, was cancelled or was lost throws a `CommandError`.
   */
  exec(command: Command, options?: ExecOptions & { encoding?: "text" }): Promise<ExecResult<string>>;
  exec(command: Command, options: ExecOptions & { encoding: "bytes" }): Promise<ExecResult<Buffer>>;
  exec(command: Command, options: ExecOptions = {}): Promise<ExecResult<string | Buffer>> {
    return exec(this.endpoint, command, options);
  }

  /** Starts a process whose three pipes are streams. It has no timeout by default. */
  execStream(command: Command, options: ProcessOptions = {}): Promise<Process> {
    return Process.start(this.endpoint, command, options);
  }
}

/** @internal */
export const NODE: Platform<Workspace, Shell, Buffer> = {
  workspace: (endpoint, resource, isOwned) => new Workspace(NODE, endpoint, resource, isOwned),
  shell: (session) => new Shell(session),
  toBytes: (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length),
};
