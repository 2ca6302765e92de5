import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { test } from "node:test";
import { CommandNotFoundError, CommandTimeoutError, ConflictError, TransportError } from "@ptyard/sdk";
import { isRunning, newPipe, relayed, scratch, sharedWorkspace } from "./support/cluster.js";

const MIB = 1024 * 1024;
const workspace = await sharedWorkspace();

test("a command gets its input, directory and variables, and keeps stdout and stderr apart", async () => {
  const options = { stdin: "héllo\r\n", cwd: "/tmp", env: { WHO: "me" } };
  const result = await workspace.exec('cat; echo "$PWD $WHO" >&2; exit 7', options);
  assert.deepEqual([result.stdout, result.stderr, result.exitCode], ["héllo\r\n", "/tmp me\n", 7]);
  assert.equal((await workspace.exec(["echo", "$HOME *"])).stdout, "$HOME *\n");
});

test("an option that would do nothing is refused", async () => {
  const misspelled = { cwd: "/tmp", timeout: 500 };
  await assert.rejects(workspace.exec("true", misspelled), /no option "timeout"/);
});

test("bytes are exact, in one call and through the stream", async () => {
  for (const size of [0, 3 * MIB, 3 * MIB + 1]) {
    const stdin = randomBytes(size);
    const result = await workspace.exec(["cat"], { stdin, encoding: "bytes", maxBytes: 4 * MIB });
    assert.ok(result.stdout.equals(stdin), `for ${size} bytes`);
    assert.equal(result.truncated, false);
  }
});

test("input that is too large for one call goes through the stream", async () => {
  const stdin = randomBytes(12 * MIB);
  const { stdout } = await workspace.exec(["sha256sum"], { stdin });
  assert.equal(stdout.slice(0, 64), createHash("sha256").update(stdin).digest("hex"));

  assert.equal((await workspace.exec("exit 4", { stdin })).exitCode, 4);
  await assert.rejects(workspace.exec(["cat"], { stdin, id: "large" }), RangeError);
});

for (const [way, input] of [
  ["one call", () => "abcdef"],
  ["the stream", () => Readable.from(["abc", "def"])],
] as const) {
  test(`${way}: output is cut at maxBytes, and a signal gives its exit code`, async () => {
    const result = await workspace.exec("cat; kill -KILL $$", { stdin: input(), maxBytes: 4 });
    assert.deepEqual([result.stdout, result.truncated, result.exitCode, result.signal], ["abcd", true, 137, "SIGKILL"]);
  });

  test(`${way}: a timeout is thrown, with the output so far`, async () => {
    const call = workspace.exec(["sleep", "600"], { stdin: input(), timeoutMs: 1 });
    const output = { stdout: "", stderr: "", truncated: false };
    await assert.rejects(call, CommandTimeoutError);
    await assert.rejects(call, { status: "timedOut", output });
  });

  test(`${way}: a command that cannot start is an error`, async () => {
    await assert.rejects(workspace.exec(["no-such-program"], { stdin: input() }), CommandNotFoundError);
    const misplaced = workspace.exec(["true"], { stdin: input(), cwd: "nowhere" });
    await assert.rejects(misplaced, { name: "CommandStartError", code: 422, reason: "NoWorkingDir" });
  });

  test(`${way}: an AbortSignal ends the command`, async () => {
    const started = await newPipe(workspace);
    const abort = new AbortController();
    const call = workspace.exec(`echo $$ > ${started.path}; exec sleep 600`, { stdin: input(), signal: abort.signal });
    const pid = await started.read();
    assert.equal(await isRunning(workspace, pid), true);

    abort.abort(new Error("enough"));
    await assert.rejects(call, /enough/);
    assert.equal(await isRunning(workspace, pid), false);
  });
}

test("input that breaks off is not taken for its end", async () => {
  async function* stdin() {
    yield "part";
    await Promise.reject(new Error("the source failed"));
  }
  await assert.rejects(workspace.exec("cat && touch finished", { stdin: stdin() }), /the source failed/);
  const missing = createReadStream(join(scratch, "missing"));
  await assert.rejects(workspace.exec("cat && touch finished", { stdin: missing }), { code: "ENOENT" });
  assert.equal((await workspace.exec(["test", "-e", "finished"])).exitCode, 1);
});

test("a repeated id gets the first result", async () => {
  const command = "cat /proc/sys/kernel/random/uuid";
  const first = await workspace.exec(command, { id: "once" });
  assert.deepEqual(await workspace.exec(command, { id: "once" }), first);
  await assert.rejects(workspace.exec("true", { id: "once" }), ConflictError);
});

test("a command whose connection is cut is asked for again, and runs once", async () => {
  using link = await relayed();
  const started = await newPipe(workspace);
  const gate = await newPipe(workspace);

  const command = `echo ran >> count; echo > ${started.path}; cat ${gate.path} > /dev/null; cat count`;
  const call = link.client.workspace(workspace.name).exec(command);
  await started.read();
  link.relay.cut();
  await gate.write();

  assert.equal((await call).stdout, "ran\n");
  assert.equal(link.relay.connections, 2);
});

test("with no retries, a cut connection is an error", async () => {
  using link = await relayed({ retries: 0 });
  const started = await newPipe(workspace);

  const call = link.client.workspace(workspace.name).exec(`echo > ${started.path}; sleep 600`);
  await started.read();
  link.relay.cut();
  await assert.rejects(call, TransportError);
});

test("calls run side by side", async () => {
  const numbers = Array.from({ length: 40 }, (_, index) => String(index));
  const results = await Promise.all(numbers.map((number) => workspace.exec(["cat"], { stdin: number })));
  assert.deepEqual(
    results.map((result) => result.stdout),
    numbers,
  );
});
