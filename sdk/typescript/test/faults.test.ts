// Faults that the real server does not show at will, played by a stand-in.
import assert from "node:assert/strict";
import { on } from "node:events";
import type { ServerResponse } from "node:http";
import { test } from "node:test";
import { CommandError, ConflictError, NotFoundError, UnavailableError } from "@ptyard/sdk";
import { type WebSocket, WebSocketServer } from "ws";
import { toArray } from "./support/cluster.js";
import { standIn } from "./support/stand-in.js";

const MIB = 1024 * 1024;

function json(response: ServerResponse, value: object, code = 200): void {
  response.writeHead(code).end(JSON.stringify(value));
}

/** It leaves the response open, as a followed history does. */
function sendEvents(response: ServerResponse, entries: object[]): void {
  for (const entry of entries) response.write(`data: ${JSON.stringify(entry)}\n\n`);
}

test("only calls with an id are retried, a bounded number of times, and all are strict", async () => {
  using server = await standIn((_, response) => response.writeHead(502).end("<h1>A proxy's page</h1>"), { retries: 1 });
  const { workspace, calls } = server;
  const cases = [
    [2, () => workspace.exec(["true"])],
    [2, () => workspace.shell().run("true")],
    [2, () => workspace.conversation().prompt("hello")],
    [1, () => workspace.shell().send("x")],
    [1, () => workspace.shell().step("x")],
    [1, () => workspace.files.write("a", "x")],
    [1, () => workspace.files.read("a")],
    [1, () => workspace.waitReady()],
    [1, () => workspace.shell().attach({ onOutput: () => {} })],
  ] as const;

  for (const [attempts, call] of cases) {
    await assert.rejects(call(), (error) => error instanceof UnavailableError && /proxy's page/.test(error.message));
    const sent = calls.splice(0);
    assert.equal(sent.length, attempts, sent[0]?.route);
    assert.equal(new Set(sent.map(({ body }) => body.id)).size, 1);
    assert.ok(sent.every(({ query }) => query.get("fieldValidation") === "Strict"));
  }
});

test("a repeated run does not create a shell, which would not know its id", async () => {
  using server = await standIn((_, response) => {
    if (server.calls.length === 1) response.destroy();
    else json(response, { reason: "NotFound", message: "no such shell" }, 404);
  });
  await assert.rejects(server.workspace.shell("build").run("true"), NotFoundError);
  assert.deepEqual(
    server.calls.map((call) => call.route),
    ["exec/run", "exec/run"],
  );
});

test("a command's status of a later release is not taken for success", async () => {
  using server = await standIn((_, response) => json(response, { status: "evicted", exitCode: 0 }));
  await assert.rejects(server.workspace.exec(["true"]), CommandError);
});

test("a turn whose end is missing from the history finishes at the notice", async () => {
  using server = await standIn(({ route, query }, response) => {
    if (route === "exec/prompt") return json(response, { id: "t", seq: 1, status: "running" });
    if (route === "exec/wait") return json(response, { id: "t", seq: 1, status: "completed", stopReason: "error" });
    if (!query.has("follow")) return json(response, { entries: [{ seq: 10, type: "update" }], more: false });
    sendEvents(response, [
      { seq: 1, type: "prompt", turn: "t" },
      { seq: 2, type: "turnStarted", turn: "t" },
      { seq: 9, type: "notice", text: "Part of this history is missing" },
    ]);
  });

  const events = await toArray(await server.workspace.conversation().prompt("hello"));
  assert.deepEqual(
    events.map((event) => event.seq),
    [1, 2, 9, 10],
  );
  assert.deepEqual(server.calls.find((call) => call.route === "exec/wait")?.body, { id: "t", timeoutMs: 0 });
});

test("a turn whose start is missing still gives what follows", async () => {
  using server = await standIn(({ route }, response) => {
    if (route !== "log") return json(response, { id: "t", seq: 1, status: "running" });
    sendEvents(response, [
      { seq: 1, type: "prompt", turn: "t" },
      { seq: 5, type: "notice", text: "Part of this history is missing" },
      { seq: 6, type: "update" },
      { seq: 7, type: "turnEnded", turn: "t" },
    ]);
  });
  const events = await toArray(await server.workspace.conversation().prompt("hello"));
  assert.deepEqual(
    events.map((event) => event.seq),
    [1, 5, 6, 7],
  );
});

test("a history that the archive numbers otherwise is not followed on", async () => {
  using server = await standIn(({ query }, response) => {
    if (server.calls.length > 1) response.setHeader("x-ptyard-archived", "complete");
    if (!query.has("follow")) return json(response, { entries: [{ seq: 1, type: "notice", text: "old" }] });
    sendEvents(response, [{ seq: server.calls.length, type: "notice", text: "new" }]);
    response.end();
  });
  await assert.rejects(toArray(server.workspace.conversation().history({ follow: true })), ConflictError);
});

/** The sockets that the stand-in accepts, each after its `hello`, with the query that it was opened with. */
async function terminalStandIn(hellos: object[]) {
  const server = await standIn(() => {});
  const sockets = new WebSocketServer({ server: server.server });
  const accepted = on(sockets, "accepted");
  sockets.on("connection", (socket, request) => {
    socket.send(JSON.stringify({ type: "hello", sessionId: "s", cols: 80, rows: 24, offset: 0, ...hellos.shift() }));
    sockets.emit("accepted", { socket, messages: on(socket, "message"), url: request.url });
  });

  async function next() {
    type Accepted = { socket: WebSocket; messages: AsyncIterator<Buffer[], Buffer[]>; url: string };
    const [{ socket, messages, url }] = (await accepted.next()).value as [Accepted];
    return { socket, url, read: async () => String((await messages.next()).value[0]) };
  }
  return { ...server, next };
}

test("input is not typed again for a server that has forgotten its count", async () => {
  using server = await terminalStandIn([{ inputOffset: 0 }, { inputOffset: 5000 }]);
  const attachment = await server.workspace.shell().attach({
    onOutput: () => {},
    onState: (state) => state === "reconnecting" && attachment.write("never sent"),
  });
  const first = await server.next();
  attachment.write("perhaps taken");
  assert.equal(await first.read(), "perhaps taken");
  first.socket.terminate();

  const second = await server.next();
  assert.equal(await second.read(), "never sent");
  second.socket.close(4410);
  assert.deepEqual(await attachment.ended, { reason: "lost" });
});

test("a terminal that is far behind hangs up, and resumes once it has drawn everything", async () => {
  using server = await terminalStandIn([{}, { offset: 7 + 5 * MIB }]);
  let catchUp = () => {};
  const drawn = new Promise<void>((resolve) => (catchUp = resolve));
  const attachment = await server.workspace.shell().attach({ onOutput: () => drawn });

  const first = await server.next();
  first.socket.on("close", catchUp);
  first.socket.send(JSON.stringify({ type: "snapshot", data: "", offset: 7 }));
  for (let frame = 0; frame < 8; frame++) first.socket.send(Buffer.alloc(MIB));

  const second = await server.next();
  assert.match(second.url, new RegExp(`sessionId=s&offset=${7 + 5 * MIB}&`));
  second.socket.close(4403);
  assert.deepEqual(await attachment.ended, { reason: "revoked" });
});
