// Folds the live log of the agent's commands. A command that changes is replaced, never mutated.

import type { AgentCommand, CommandEntry } from "@ptyard/sdk/web";
import { harmless } from "../text";
import { label, raw, text } from "./json";
import { limits } from "./limits";

export interface Command {
  id: string;
  /** It is empty if the log no longer has the command's start. */
  line: string;
  startedMs: number;
  output: string;
  /** Whether some earlier output is missing. */
  isCut: boolean;
  end?: Pick<Extract<CommandEntry, { type: "ended" }>, "exitCode" | "stopped" | "by">;
}

export class CommandLog {
  /** The last entry that was read. */
  seq = 0;
  private readonly commands = new Map<string, Command>();

  /** Oldest first. */
  snapshot(): Command[] {
    return [...this.commands.values()];
  }

  add(entry: CommandEntry): void {
    if (!(entry.seq > this.seq)) return;
    this.seq = entry.seq;

    if (entry.type === "started") {
      this.put({ id: entry.id, line: text(entry.command), startedMs: entry.atMs, output: "", isCut: false });
    } else if (entry.type === "output") {
      const command = this.find(entry.id, entry.atMs);
      const output = command.output + harmless(raw(entry.text));
      const isCut = command.isCut || output.length > limits.commandOutputChars;
      this.put({ ...command, output: output.slice(-limits.commandOutputChars), isCut });
    } else if (entry.type === "ended") {
      const end = { exitCode: Number(entry.exitCode), stopped: entry.stopped, by: label(entry.by) };
      this.put({ ...this.find(entry.id, entry.atMs), end });
    }
  }

  /** Entries went before they were read, perhaps with a command's start or end. `running` is what runs now. */
  recover(running: AgentCommand[], atMs: number): void {
    for (const command of this.commands.values()) {
      const hasEndedUnseen = !command.end && !running.some(({ id }) => id === command.id);
      if (hasEndedUnseen) this.commands.delete(command.id);
    }
    for (const { id, command } of running) this.put({ ...this.find(id, atMs), line: text(command), isCut: true });
  }

  private find(id: string, atMs: number): Command {
    return this.commands.get(id) ?? { id, line: "", startedMs: atMs, output: "", isCut: true };
  }

  private put(command: Command): void {
    this.commands.set(command.id, command);
    if (this.commands.size <= limits.commands) return;

    const all = this.snapshot();
    const oldest = all.find((it) => it.end) ?? all[0];
    if (oldest) this.commands.delete(oldest.id);
  }
}
