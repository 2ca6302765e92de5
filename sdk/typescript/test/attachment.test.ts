// An attachment's decisions, against a server on loopback that sends exactly the frames that a case needs.
import assert from "node:assert/strict";
import { on, once } from "node:events";
import { test } from "node:test";
import { type AttachOptions, ForbiddenError } from "@ptyard/sdk";
import { type WebSocket, WebSocketServer } from "ws";
import { standIn } from "./support/stand-in.js";

const MIB = 1024 * 1024;

class Peer {
  private readonly messages: AsyncIterator<unknown[]>;

  constructor(
    readonly socket: WebSocket,
    readonly query: URLSearchParams,
  ) {
    this.messages = on(socket, "message");
  }

  send(frame: object): void {
    this.socket.send(JSON.stringify(frame));
  }

  greet(offset = 0, inputOffset = 0): void {
    this.send({ type: "hello", sessionId: "s1", offset, inputOffset, cols: 80, rows: 24 });
  }

  async receive(): Promise<string> {
    const next = await this.messages.next();
    return String((next.value as unknown[])[0]);
  }

  /** Everything that was sent before arrives first. */
  async hangUp(code = 1013): Promise<void> {
    this.socket.close(code);
    await once(this.socket, "close");
  }
}

async function attach(options: Partial<AttachOptions> = {}) {
  const stand = await standIn(() => {});
  const refusals: number[] = [];
  const server = new WebSocketServer({
    server: stand.server,
    verifyClient: (_info, done) => done(refusals.length === 0, refusals.shift()),
  });
  const connections = on(server, "connection");
  const attachment = stand.workspace.shell().connect({ sessionId: "s1", onOutput() {}, ...options });

  async function accept(): Promise<Peer> {
    const [socket, { url }] = (await connections.next()).value as [WebSocket, { url: string }];
    return new Peer(socket, new URL(url, "http://stand-in").searchParams);
  }

  function close() {
    attachment.close();
    stand[Symbol.dispose]();
  }
  return { attachment, accept, refusals, peer: await accept(), [Symbol.dispose]: close };
}

test("output resumes at the byte after the last, and input at the first that was not taken", async () => {
  const notices: string[] = [];
  using link = await attach({ onNotice: (message) => notices.push(message) });
  link.attachment.write("abcd");
  link.peer.greet(10);
  link.peer.send({ type: "snapshot", data: "", offset: 10 });
  link.peer.send({ type: "notice", message: "a drain is waiting" });
  link.peer.socket.send(Buffer.from("é"));
  await link.peer.hangUp();
  link.attachment.write("ef");

  const next = await link.accept();
  assert.deepEqual([next.query.get("sessionId"), next.query.get("offset"), link.attachment.offset], ["s1", "12", 12]);
  assert.equal(next.query.get("clientId"), link.peer.query.get("clientId"));
  next.greet(12, 3);
  assert.deepEqual([await next.receive(), await next.receive()], ["d", "ef"]);
  assert.deepEqual(notices, ["a drain is waiting"]);
});

test("an offset is forgotten when the connection breaks between a hello and its snapshot", async () => {
  using link = await attach({ offset: 7 });
  assert.equal(link.peer.query.get("offset"), "7");
  link.peer.greet(5_000_000);
  await link.peer.hangUp();

  assert.equal((await link.accept()).query.get("offset"), null);
});

test("input is dropped, and not typed twice, when the server has forgotten the client", async () => {
  using link = await attach();
  link.attachment.write("abcd");
  link.peer.greet();
  link.peer.send({ type: "ack", inputOffset: 2 });
  await link.peer.hangUp();
  link.attachment.write("new");

  const next = await link.accept();
  next.greet(0, 0);
  assert.equal(await next.receive(), "new");
});

test("input beyond the limit is refused whole, and a size that changed meanwhile follows the hello", async () => {
  using link = await attach({ size: { cols: 80, rows: 24 } });
  link.attachment.write("a");
  assert.throws(() => link.attachment.write(new Uint8Array(8 * MIB)), RangeError);
  link.attachment.write("b");
  link.attachment.resize({ cols: 100, rows: 30 });
  link.peer.greet();

  assert.deepEqual(JSON.parse(await link.peer.receive()), { type: "resize", cols: 100, rows: 30 });
  assert.deepEqual([await link.peer.receive(), await link.peer.receive()], ["a", "b"]);
});

test("`reconnect` leaves a connection that has fallen silent, and loses no input", async () => {
  using link = await attach();
  link.peer.greet();
  await link.attachment.connected;
  link.attachment.write("stuck");
  link.attachment.reconnect();

  const next = await link.accept();
  next.greet(0, 0);
  assert.equal(await next.receive(), "stuck");
});

test("only the close codes that mean an end stop it", async () => {
  for (const [code, reason] of [
    [1009, "failed"],
    [4403, "revoked"],
    [4410, "lost"],
  ] as const) {
    using link = await attach();
    await link.peer.hangUp(code);
    assert.equal((await link.attachment.ended).reason, reason);
  }

  using link = await attach();
  await link.peer.hangUp(1000);
  (await link.accept()).send({ type: "exit", exitCode: 3 });
  assert.deepEqual(await link.attachment.ended, { reason: "exited", exitCode: 3, signal: undefined });
});

test("a refused socket is tried again unless the session or the right is gone", async () => {
  using gone = await attach();
  gone.refusals.push(503, 410);
  await gone.peer.hangUp();
  assert.deepEqual([await gone.attachment.ended, gone.refusals], [{ reason: "lost" }, []]);

  using forbidden = await attach();
  forbidden.refusals.push(403);
  await forbidden.peer.hangUp();
  const end = await forbidden.attachment.ended;
  assert.ok(end.reason === "failed" && end.error instanceof ForbiddenError);
});

test("a flood closes the socket until it has been drawn", async () => {
  let finishDrawing = () => {};
  const drawing = new Promise<void>((resolve) => (finishDrawing = resolve));
  using link = await attach({ offset: 0, onOutput: () => drawing });
  link.peer.greet();
  link.peer.socket.send(Buffer.alloc(4 * MIB + 1));
  await once(link.peer.socket, "close");

  finishDrawing();
  assert.equal((await link.accept()).query.get("offset"), String(4 * MIB + 1));
});
