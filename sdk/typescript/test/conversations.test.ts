// The real opencode, whose model follows the directives of hack/scripted-model/script.py.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ConflictError, type HistoryEvent, messageText, NotFoundError } from "@ptyard/sdk";
import { client, newPipe, opencode, relayed, sharedWorkspace, toArray } from "./support/cluster.js";

const workspace = await sharedWorkspace(opencode({ default: "Ask" }));

const said = (events: HistoryEvent[]) => events.map(messageText).join("");

test("a prompt creates its conversation, and gives its events and its result", async () => {
  const conversation = client.onBehalfOf("Zoë 100%").workspace(workspace.name).conversation();
  const turn = await conversation.prompt("say Hello.", { id: "first" });
  const events = await toArray(turn);

  const [prompt] = events;
  assert.equal(prompt?.type, "prompt");
  assert.match(prompt.by, / \(on behalf of Zoë 100%\)$/);
  assert.equal(said(events), "Hello.");
  assert.equal(events.at(-1)?.type, "turnEnded");
  const result = await turn.wait();
  assert.deepEqual([result.stopReason, result.message], ["end_turn", "Hello."]);

  assert.deepEqual(await toArray(await conversation.prompt("say Hello.", { id: "first" })), events);
  assert.equal((await conversation.status()).turns, 1);
});

test("requests are approved and denied from within the loop", async () => {
  const conversation = workspace.conversation("asking");
  const answers = [];
  for await (const event of await conversation.prompt("bash touch allowed\nbash touch denied")) {
    if (event.type === "permissionAnswered") answers.push(event.allowed);
    if (event.type !== "permissionRequested") continue;

    const isWanted = JSON.stringify(event.permission.toolCall).includes("touch allowed");
    assert.equal(await (isWanted ? event.permission.approve() : event.permission.deny()), true);
    assert.equal(await event.permission.approve(), false);
  }

  assert.deepEqual(answers, [true, false]);
  assert.equal((await workspace.files.stat("allowed")).type, "file");
  await assert.rejects(workspace.files.stat("denied"), NotFoundError);
});

test("a queued turn gives only its own events, and a turn can be cancelled", async () => {
  const conversation = workspace.conversation("queue");
  const endless = await conversation.prompt("stream");
  const queued = await conversation.prompt("say Second.");
  const collecting = toArray(queued);

  for await (const event of endless) {
    if (event.type === "prompt") assert.equal(event.turn, endless.id);
    if (messageText(event)) break;
  }
  await endless.cancel();
  assert.equal((await endless.wait()).stopReason, "cancelled");

  const events = await collecting;
  assert.equal(said(events), "Second.");
  const turns = events.flatMap((event) => (event.type !== "update" && "turn" in event ? [event.turn] : []));
  assert.deepEqual(turns, [queued.id, queued.id, queued.id]);
});

test("events resume after a cut, and a pending request is answered from elsewhere", async () => {
  using link = await relayed();
  const direct = workspace.conversation("cut");
  const turn = await link.client.workspace(workspace.name).conversation("cut").prompt("bash true\nsay Done here.");

  const events = [];
  for await (const event of turn) {
    events.push(event);
    if (event.type !== "permissionRequested") continue;

    link.relay.drop("toClient");
    const approvals = await direct.pendingPermissions();
    assert.deepEqual(
      approvals.map((approval) => approval.id),
      [event.permission.id],
    );
    await approvals[0]?.approve();
    await direct.wait();
    link.relay.cut();
  }

  assert.equal(said(events), "Done here.");
  const history = await toArray(direct.history());
  assert.deepEqual(events, history.slice(0, history.findIndex((event) => event.type === "turnEnded") + 1));
});

test("a prompt whose answer is lost is sent once", async () => {
  using link = await relayed();
  const direct = workspace.conversation("lost");
  const conversation = link.client.workspace(workspace.name).conversation("lost");
  await conversation.create();
  await conversation.status();
  // The connection is back in the pool only after this turn of the event loop.
  await direct.status();

  link.relay.drop("toClient");
  const sending = conversation.prompt("say Once.");
  for await (const event of direct.history({ follow: true })) {
    if (event.type === "prompt") break;
  }
  link.relay.cut();

  assert.equal((await (await sending).wait()).message, "Once.");
  const prompts = (await toArray(direct.history())).filter((event) => event.type === "prompt");
  assert.equal(prompts.length, 1);
});

test("a turn is shown and undone", async () => {
  const original = Buffer.from("caf\xe9\n", "latin1");
  await workspace.files.write("notes", original);
  const conversation = workspace.conversation("undone");
  for await (const event of await conversation.prompt("bash echo overwritten > notes")) {
    if (event.type === "permissionRequested") await event.permission.approve();
  }

  const { turns } = await conversation.checkpoints();
  const { patch } = await conversation.diff({ turn: turns[0]?.number });
  assert.ok(patch.includes("-caf\xe9\n+overwritten\n", "latin1"));

  assert.equal((await conversation.undo()).undoes, 1);
  assert.deepEqual(await workspace.files.read("notes"), original);
  await assert.rejects(conversation.diff({ turn: 9 }), NotFoundError);
});

test("an interrupt ends the command and not the turn", async () => {
  const pipe = await newPipe(workspace);
  const conversation = workspace.conversation("interrupted");
  const turn = await conversation.prompt(`bash sh -c 'echo > ${pipe.path}; exec sleep 600'`);
  for await (const event of turn) {
    if (event.type !== "permissionRequested") continue;
    await event.permission.approve();
    await pipe.read();
    assert.match((await conversation.interrupt()).command, /sleep 600/);
  }

  assert.equal((await turn.wait()).stopReason, "end_turn");
  await assert.rejects(conversation.interrupt(), ConflictError);
});
