import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { BadRequestError, BusyError, NotFoundError, type RunOptions, TransportError } from "@ptyard/sdk";
import type { AttachOptions, Shell } from "@ptyard/sdk";
import { client, kubectl, newPipe, relayed, sharedWorkspace } from "./support/cluster.js";
import { checkResume, echoingShell } from "./support/resume.js";

const workspace = await sharedWorkspace();

async function attachTerminal(shell: Shell, options: Partial<AttachOptions> = {}) {
  const events = new EventEmitter();
  const decoder = new TextDecoder();
  let output = "";

  const attachment = await shell.attach({
    ...options,
    onOutput(data, isSnapshot) {
      output += isSnapshot ? "<snapshot>" : decoder.decode(data, { stream: true });
      events.emit("output");
    },
  });

  async function outputUntil(ending: string) {
    while (!output.endsWith(ending)) await once(events, "output");
    return output;
  }
  const write = (text: string) => attachment.write(text);
  return { attachment, write, outputUntil, [Symbol.dispose]: () => attachment.close() };
}

test("the default shell keeps its state, and shows it in its log and on its screen", async () => {
  const shell = workspace.shell();
  await shell.run("cd /tmp; kept=42");
  const answer = await shell.run("echo kept-$kept; false");
  assert.deepEqual([answer.status, answer.output, answer.exitCode, answer.cwd], ["completed", "kept-42\n", 1, "/tmp"]);

  const log = await shell.log();
  assert.match(log.text, /^kept-42$/m);
  assert.equal(log.sessionId, answer.sessionId);
  assert.doesNotMatch((await shell.log({ offset: log.offset })).text, /kept-42/);
  assert.match((await shell.screen()).text, /^kept-42$/m);
});

test("a named shell is created by the calls that type, also when they come at once", async () => {
  const shell = workspace.shell("named", { env: { WHO: "me" }, cols: 99 });
  await assert.rejects(shell.screen(), NotFoundError);

  const [answer] = await Promise.all([
    shell.run("echo $WHO $COLUMNS"),
    workspace.shell("named", { env: { WHO: "me" }, cols: 99 }).ticket(),
  ]);
  assert.equal(answer.output, "me 99\n");

  await shell.delete();
  assert.equal(kubectl(`get shell ${shell.name} --ignore-not-found`), "");
});

test("no shell is created for a workspace that is missing", async () => {
  await assert.rejects(client.workspace("missing").shell("build").run("true"), NotFoundError);
  assert.equal(kubectl("get shell missing.build --ignore-not-found"), "");
});

test("a run that goes on is answered, waited for and cancelled", async () => {
  const shell = workspace.shell("asking");
  await shell.run("true");
  const running = await shell.run("echo ask-$((1 + 1)); read -r a; echo got-$a; read -r b; echo got-$b", {
    timeoutMs: 100,
  });
  assert.deepEqual([running.status, running.exitCode], ["running", null]);
  await assert.rejects(shell.run("true"), BusyError);

  await shell.step(undefined, { until: "ask-2", offset: 0 });
  assert.equal((await shell.step("one", { until: "got-one" })).status, "matched");
  await shell.send("two\n");
  const finished = await shell.wait({ id: running.id });
  assert.deepEqual([finished.status, finished.exitCode], ["completed", 0]);

  await shell.run("sleep 600", { timeoutMs: 100 });
  assert.equal((await shell.cancel()).status, "cancelled");
});

test("output is followed until the session is stopped", async () => {
  const shell = workspace.shell("followed", { command: ["sh", "-c", 'read -r word; echo "é-$word"; sleep 600'] });
  await shell.create();
  const following = text(await shell.follow());

  await shell.step("word", { until: "é-word" });
  assert.equal((await shell.stop()).status, "exited");
  assert.match(await following, /^é-word$/m);
});

test("a misspelt option is refused", async () => {
  await assert.rejects(workspace.shell().run("true", { timeout: 1 } as RunOptions), BadRequestError);
});

test("a run whose connection is cut runs once, and a step is not repeated", async () => {
  using link = await relayed();
  const shell = link.client.workspace(workspace.name).shell("cut");
  const started = await newPipe(workspace);
  const gate = await newPipe(workspace);

  const run = shell.run(`echo ran >> count; echo > ${started.path}; cat ${gate.path} > /dev/null; cat count`);
  await started.read();
  link.relay.cut();
  await gate.write();
  assert.equal((await run).output, "ran\n");

  const step = shell.step(`echo > ${started.path}`, { until: "never" });
  await started.read();
  link.relay.cut();
  await assert.rejects(step, TransportError);
});

test("an attachment resumes with no byte lost or repeated", async () => {
  using link = await relayed();
  const shell = await echoingShell(workspace, "echo");
  using terminal = await attachTerminal(link.client.workspace(workspace.name).shell("echo"));
  await checkResume(shell, link.relay, terminal);
});

test("an attachment creates its shell, sizes it and sees it exit, and a watcher only watches", async () => {
  const script = 'read -r line; printf "%s %s;" "$line" "$(stty size)"; read -r line; exit 3';
  const shell = workspace.shell("sized", { command: ["sh", "-c", script] });
  await assert.rejects(attachTerminal(shell, { readOnly: true }), NotFoundError);

  const sizes: number[] = [];
  const onResize = ({ cols }: { cols: number }) => sizes.push(cols);
  using writer = await attachTerminal(shell, { size: { cols: 100, rows: 30 }, onResize });
  using watcher = await attachTerminal(shell, { readOnly: true });

  watcher.write("watcher\r");
  writer.attachment.resize({ cols: 120, rows: 40 });
  writer.write("writer\r");
  await watcher.outputUntil("writer 40 120;");

  writer.write("\r");
  assert.deepEqual(await writer.attachment.ended, { reason: "exited", exitCode: 3, signal: undefined });
  assert.deepEqual([sizes[0], sizes.at(-1)], [100, 120]);
});
