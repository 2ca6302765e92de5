// The check of exact resume that the attach of Node.js and that of a browser share.
import assert from "node:assert/strict";
import type { Shell, Workspace } from "@ptyard/sdk";
import type { Relay } from "./relay.js";

export interface Terminal {
  write(text: string): void | Promise<void>;
  /** Waits until the output ends with this, and gives all of it. A snapshot appears as `<snapshot>`. */
  outputUntil(ending: string): Promise<string>;
}

/** A terminal that sends back exactly what it is given. */
export async function echoingShell(workspace: Workspace, name: string): Promise<Shell> {
  const shell = workspace.shell(name, { command: ["sh", "-c", "stty raw -echo; echo ready; exec cat"] });
  await printed(shell, "ready");
  return shell;
}

async function printed(shell: Shell, text: string): Promise<void> {
  const { status } = await shell.step(undefined, { until: text, offset: 0 });
  assert.equal(status, "matched");
}

export async function checkResume(shell: Shell, relay: Relay, terminal: Terminal): Promise<void> {
  // It is over 64 KiB, so that part of it is acknowledged, and its characters take several bytes.
  const first = `${Array.from({ length: 12_000 }, (_, index) => `é${index}`).join(" ")} delivered;`;
  await terminal.outputUntil("<snapshot>");
  await terminal.write(first);
  await terminal.outputUntil("delivered;");

  relay.drop("toClient");
  await terminal.write("its echo is lost;");
  await printed(shell, "its echo is lost;");

  relay.drop("toServer");
  await terminal.write("it never arrives;");
  relay.cut();
  await terminal.write("typed meanwhile;");
  await terminal.outputUntil("typed meanwhile;");

  relay.cut();
  await terminal.write("the end");
  const output = await terminal.outputUntil("the end");
  assert.equal(output, `<snapshot>${first}its echo is lost;it never arrives;typed meanwhile;the end`);
}
