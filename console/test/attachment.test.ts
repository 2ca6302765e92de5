import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { limits } from "../src/limits";
import { Attachment, type Link, type Size, type Socket } from "../src/terminal/attachment";

const encode = (text: string) => new TextEncoder().encode(text);

class FakeSocket {
  onmessage?: ((event: { data: unknown }) => void) | null;
  onclose?: ((event: { code: number; reason: string }) => void) | null;
  sent: string[] = [];
  closed = false;

  constructor(readonly query: URLSearchParams) {}

  send(data: string | Uint8Array) {
    this.sent.push(typeof data === "string" ? data : new TextDecoder().decode(data));
  }
  close() {
    this.closed = true;
  }
  frame(frame: object) {
    this.onmessage?.({ data: JSON.stringify(frame) });
  }
  output(text: string) {
    this.onmessage?.({ data: encode(text).buffer });
  }
  greet(offset: number, inputOffset = 0) {
    this.frame({ type: "hello", offset, inputOffset, cols: 80, rows: 24 });
  }
  async drop(code = 1006) {
    this.onclose?.({ code, reason: "" });
    await settle();
  }
}

function attach({ watch = false, refusal = undefined as { code: number; message: string } | undefined } = {}) {
  const sockets: FakeSocket[] = [];
  const seen = {
    links: [] as Link[],
    warnings: [] as string[],
    notices: [] as string[],
    undrawn: [] as (() => void)[],
  };
  const size: Size | undefined = watch ? undefined : { cols: 80, rows: 24 };
  const attachment = new Attachment(
    "s1",
    size,
    {
      open: (query) => sockets[sockets.push(new FakeSocket(query)) - 1] as unknown as Socket,
      diagnose: () => Promise.resolve(refusal),
      pause: () => Promise.resolve(),
    },
    {
      write: (_, drawn) => seen.undrawn.push(drawn),
      resize: () => {},
      link: (link) => seen.links.push(link),
      warn: (message) => seen.warnings.push(message),
      notice: (message) => seen.notices.push(message),
    },
  );
  return { attachment, sockets, socket: () => sockets.at(-1)!, ...seen };
}

test("output resumes at the byte after the last, and input at the first that was not taken", async () => {
  const { attachment, socket, sockets } = attach();
  socket().greet(10);
  socket().frame({ type: "snapshot", data: "", offset: 10 });
  socket().output("é");
  attachment.type(encode("abcd"));
  await socket().drop(1013);
  attachment.type(encode("ef"));
  assert.deepEqual([socket().query.get("sessionId"), socket().query.get("offset")], ["s1", "12"]);
  assert.equal(socket().query.get("clientId"), sockets[0]?.query.get("clientId"));
  assert.deepEqual(socket().sent, []);
  socket().greet(12, 3);
  assert.deepEqual(socket().sent, ["def"]);
});

test("an offset is forgotten when the connection breaks between a hello and its snapshot", async () => {
  const { socket } = attach();
  socket().greet(0);
  socket().frame({ type: "snapshot", data: "", offset: 0 });
  await socket().drop();
  socket().greet(5_000_000);
  await socket().drop();
  assert.equal(socket().query.get("offset"), null);
});

test("input is dropped, not typed twice, when the server has forgotten the client", async () => {
  const { attachment, socket } = attach();
  socket().greet(0);
  attachment.type(encode("abcd"));
  socket().frame({ type: "ack", inputOffset: 2 });
  await socket().drop();
  socket().greet(0, 0);
  assert.deepEqual(socket().sent, []);
});

test("input beyond the bound is refused whole", () => {
  const { attachment, socket, warnings } = attach();
  attachment.type(encode("a"));
  attachment.type(new Uint8Array(limits.unacknowledgedInputBytes));
  socket().greet(0);
  assert.deepEqual([socket().sent, warnings.length], [["a"], 1]);
});

test("a size that changed while connecting is sent after the hello", () => {
  const { attachment, socket } = attach();
  attachment.resize({ cols: 100, rows: 30 });
  socket().greet(0);
  assert.deepEqual(socket().sent, ['{"type":"resize","cols":100,"rows":30}']);
});

test("a watcher sends neither input nor a size", () => {
  const { attachment, socket } = attach({ watch: true });
  socket().greet(0);
  attachment.type(encode("a"));
  attachment.resize({ cols: 1, rows: 1 });
  assert.deepEqual([socket().sent, socket().query.toString()], [[], "sessionId=s1"]);
});

test("only the close codes that mean an end stop it", async () => {
  for (const [code, connections] of Object.entries({ 1000: 2, 1006: 2, 1013: 2, 1009: 1, 4403: 1, 4410: 1 })) {
    const { socket, sockets } = attach();
    socket().greet(0);
    await socket().drop(Number(code));
    assert.equal(sockets.length, connections, code);
  }
  const { socket, sockets, links } = attach();
  socket().frame({ type: "exit", exitCode: 3 });
  await socket().drop(1000);
  assert.deepEqual([sockets.length, links], [1, [{ state: "ended", cause: "The process exited with code 3." }]]);
});

test("a refused socket is tried again unless the session or the right is gone", async () => {
  for (const [code, state] of Object.entries({ 403: "ended", 404: "ended", 410: "ended", 503: "reconnecting" })) {
    const { socket, links } = attach({ refusal: { code: Number(code), message: "why" } });
    await socket().drop();
    assert.deepEqual(links, [{ state, cause: "why" }]);
  }
});

test("a notice is shown beside the output, and is no part of it", async () => {
  const { socket, notices, undrawn } = attach();
  socket().frame({ type: "snapshot", data: "", offset: 7 });
  socket().frame({ type: "notice", message: "a drain is waiting" });
  assert.deepEqual([notices, undrawn.length], [["a drain is waiting"], 1]);
  await socket().drop();
  assert.equal(socket().query.get("offset"), "7");
});

test("a flood closes the socket until it has been drawn", () => {
  const { socket, sockets, undrawn } = attach();
  socket().frame({ type: "snapshot", data: "", offset: 0 });
  socket().output("x".repeat(limits.outputBacklogBytes + 1));
  assert.deepEqual([sockets.length, socket().closed], [1, true]);
  undrawn.forEach((drawn) => drawn());
  assert.deepEqual([sockets.length, socket().query.get("offset")], [2, String(limits.outputBacklogBytes + 1)]);
});
