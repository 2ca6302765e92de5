import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { test } from "node:test";
import { CommandCancelledError, TransportError } from "@ptyard/sdk";
import { isRunning, newPipe, relayed, sharedWorkspace } from "./support/cluster.js";

const MIB = 1024 * 1024;
const workspace = await sharedWorkspace();

/** Prints until its stdout has taken nothing for a second, or up to 512 MiB, and writes how much that was to a file. */
const FLOOD = `
import os, select, sys
os.set_blocking(1, False)
total = 0
while total < 512 << 20 and select.select([], [1], [], 1)[1]:
    total += os.write(1, bytes(65536))
with open(sys.argv[1], "w") as report:
    report.write(str(total))
`;

test("the pipes flow while it runs, and output goes on after the end of input", async () => {
  await using process = await workspace.execStream("cat; echo after; echo aside >&2; exit 5");
  process.stdin.write("ping");
  await once(process.stdout, "readable");
  assert.equal(String(process.stdout.read()), "ping");

  process.stdin.end();
  assert.deepEqual(await Promise.all([text(process.stdout), text(process.stderr)]), ["after\n", "aside\n"]);
  assert.equal((await process.wait()).exitCode, 5);
});

test("many times the window passes both ways unchanged", async () => {
  const chunks = Array.from({ length: 24 }, () => randomBytes(MIB + 17));
  const received = createHash("sha256");

  await using process = await workspace.execStream(["cat"]);
  await Promise.all([pipeline(chunks, process.stdin), pipeline(process.stdout, received)]);
  assert.equal(received.digest("hex"), createHash("sha256").update(Buffer.concat(chunks)).digest("hex"));
  assert.equal((await process.wait()).exitCode, 0);
});

test("a client that does not read holds the process back, and loses nothing", async () => {
  const report = await newPipe(workspace);
  await using process = await workspace.execStream(["python3", "-c", FLOOD, report.path]);
  const printed = Number(await report.read());
  assert.ok(printed < 512 * MIB, "it was never held back");
  assert.ok(process.stdout.readableLength < 2 * MIB, `${process.stdout.readableLength} bytes are buffered`);

  let received = 0;
  for await (const chunk of process.stdout) received += (chunk as Buffer).length;
  assert.equal(received, printed);
});

test("a process that does not read holds the client back, and a signal still reaches it", async () => {
  await using process = await workspace.execStream(["sleep", "600"]);
  assert.equal(process.stdin.write(Buffer.alloc(64 * MIB)), false);
  await workspace.exec(["true"]);
  assert.equal(process.stdin.writableLength, 64 * MIB);

  process.signal("SIGINT");
  const exit = await process.wait();
  assert.deepEqual([exit.exitCode, exit.signal], [130, "SIGINT"]);
});

test("cancel ends a process whose output nobody reads", async () => {
  const report = await newPipe(workspace);
  const process = await workspace.execStream(["sh", "-c", 'python3 -c "$0" "$1"; exec sleep 600', FLOOD, report.path]);
  await report.read();

  await process.cancel();
  await assert.rejects(process.wait(), CommandCancelledError);
  assert.equal(await isRunning(workspace, process.pid), false);
});

test("disposing of a process ends it", async () => {
  let pid: number;
  {
    await using process = await workspace.execStream(["sleep", "600"]);
    pid = process.pid;
    assert.equal(await isRunning(workspace, pid), true);
  }
  assert.equal(await isRunning(workspace, pid), false);
});

test("a stream that is cut fails, and is not started again", async () => {
  using link = await relayed();
  const process = await link.client.workspace(workspace.name).execStream(["sleep", "600"]);
  link.relay.cut();

  await assert.rejects(process.wait(), TransportError);
  await assert.rejects(text(process.stdout), TransportError);
  assert.equal(link.relay.connections, 1);
});
