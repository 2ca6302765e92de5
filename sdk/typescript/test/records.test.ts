// The calls that show a workspace to a person: its records, with and without a pod, its ports, and changes to its spec.
// The agent is tests/agent/agent.py, which follows the directives in its prompt.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { AlreadyExistsError, ApiError, ConfigError, ConflictError, type MaybeArchived } from "@ptyard/sdk";
import { client, repository, sharedWorkspace, toArray } from "./support/cluster.js";

const command = ["python3", "-c", readFileSync(join(repository, "tests/agent/agent.py"), "utf8")];
const workspace = await sharedWorkspace({ agent: { command, permissions: { default: "Ask" } }, setup: "echo set-up" });

test("a request is answered with one of its options, and its command is followed", async () => {
  const conversation = workspace.conversation();
  const turn = await conversation.prompt("ask edit\nterminal echo printed-$((6 * 7))");
  for await (const event of turn) {
    if (event.type !== "permissionRequested") continue;

    const { id, options = [] } = event.permission;
    const decision = { id, optionId: options.find(({ kind }) => kind === "allow_once")?.optionId ?? "" };
    await conversation.answer(decision);
    await assert.rejects(conversation.answer(decision), ConflictError);
  }

  const followed = [];
  for await (const entry of conversation.commands({ follow: true })) {
    followed.push(entry);
    if (entry.type === "ended") break;
  }
  assert.ok(followed.some((entry) => entry.type === "output" && entry.text.includes("printed-42")));
  assert.deepEqual(await toArray(conversation.commands()), followed);
  assert.deepEqual((await conversation.commandsPage()).running, []);

  const page = await conversation.historyPage({ limit: 1 });
  assert.deepEqual([page.entries[0]?.type, page.more, page.archived], ["prompt", true, undefined]);
});

test("a port is listed, and a listing comes in pages", async () => {
  const server = workspace.shell("web", { command: ["python3", "-u", "-m", "http.server", "8123"] });
  await server.step(undefined, { until: "Serving" });
  const { ports } = await workspace.ports();
  assert.equal(ports.find(({ port }) => port === 8123)?.reachable, true);
  await server.delete();

  await workspace.exec("mkdir paged && touch paged/a paged/b");
  const page = await workspace.files.listPage("paged", { after: "a" });
  assert.deepEqual([page.entries.map(({ name }) => name), page.more], [["b"], false]);
});

test("a handle with a UID changes only that object, and creates none", async () => {
  const shell = workspace.shell("pinned");
  await shell.create({ exclusive: true });
  await assert.rejects(workspace.shell("pinned").create({ exclusive: true }), AlreadyExistsError);
  const { metadata } = await shell.update({ cols: 100 });
  assert.equal((await client.shell(shell.name, { uid: metadata.uid }).run("true")).exitCode, 0);

  const earlier = client.shell(shell.name, { uid: crypto.randomUUID() });
  await assert.rejects(earlier.restart(), ApiError);
  await assert.rejects(earlier.create(), ConfigError);
  await earlier.delete();
  assert.equal((await shell.restart()).metadata.uid, metadata.uid);
});

test("an update with a resourceVersion does not overwrite someone else's", async () => {
  const { resourceVersion } = (await workspace.refresh()).metadata;
  assert.equal((await workspace.update({ idleTimeout: "2h" })).spec.idleTimeout, "2h");

  await assert.rejects(workspace.update({ idleTimeout: "3h" }, { resourceVersion }), ConflictError);
  assert.equal((await workspace.update({ idleTimeout: null })).spec.idleTimeout, undefined);
});

test("a namespace with no broker lists none", async () => {
  assert.deepEqual(await client.brokers.list(), []);
});

test("with no pod, every record says that the archive answered", async () => {
  const shell = workspace.shell("film", { command: ["echo", "scene"], record: true });
  await shell.create();
  await shell.wait();
  const conversation = workspace.conversation("kept");
  await (await conversation.prompt("say Kept.")).wait();
  assert.equal((await workspace.setupLog()).archived, undefined);
  assert.equal((await workspace.startAgent({ ifNeeded: true })).phase, "Running");
  assert.equal((await workspace.stopAgent()).phase, "Stopped");
  await workspace.suspend();

  const texts = await Promise.all([shell.log(), shell.screen(), shell.cast(), workspace.setupLog()]);
  assert.deepEqual(
    texts.map(({ text }) => /scene|set-up/.exec(text)?.[0]),
    ["scene", "scene", "scene", "set-up"],
  );

  const others = await Promise.all([workspace.agentLog(), conversation.status(), conversation.historyPage()]);
  const opened: MaybeArchived[] = [];
  await toArray(conversation.history({ onOpen: (source) => opened.push(source) }));
  assert.equal(opened.length, 1);
  for (const { archived } of [...texts, ...others, ...opened]) assert.deepEqual(archived, { isComplete: true });
});
