import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createReadStream } from "node:fs";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { test } from "node:test";
import { ConflictError, NotFoundError, PreconditionFailedError, TransportError } from "@ptyard/sdk";
import type { Skipped, Ticket } from "@ptyard/sdk";
import { gateway, relayed, scratch, sharedWorkspace, toArray } from "./support/cluster.js";

const MIB = 1024 * 1024;
const workspace = await sharedWorkspace();
const { files } = workspace;

const names = (entries: { name: string }[]) => entries.map((entry) => entry.name);

async function prepare(script: string): Promise<void> {
  const { exitCode, stderr } = await workspace.exec(["sh", "-ec", script]);
  assert.equal(exitCode, 0, stderr);
}

test("a file is written, described, read, moved and deleted", async () => {
  const path = "one/a b#?%+é.txt";
  const entry = await files.write(path, "héllo", { mode: 0o750 });
  assert.deepEqual([entry.type, entry.size, entry.mode], ["file", 6, "0750"]);
  assert.deepEqual(await files.stat(path), entry);
  assert.equal(await files.readText(path), "héllo");
  assert.equal(await files.readText(path, { start: 3, end: 4 }), "ll");

  await files.mkdir("one/deep/er");
  await files.move(path, "one/c d+&.txt");
  await files.symlink("one/link", "c d+&.txt");
  assert.deepEqual(names(await files.list("one")), ["c d+&.txt", "deep", "link"]);
  assert.equal(await files.readText("one/link"), "héllo");

  await assert.rejects(files.delete("one"), ConflictError);
  await files.delete("one", { recursive: true });
  await assert.rejects(files.stat("one"), NotFoundError);
});

test("a write can insist on the file that it knows, on a new one, or on the same one", async () => {
  const { etag } = await files.write("guarded", "1", { ifAbsent: true });
  await assert.rejects(files.write("guarded", "2", { ifAbsent: true }), PreconditionFailedError);
  await files.write("guarded", "22", { ifMatch: etag });
  await assert.rejects(files.write("guarded", "3", { ifMatch: etag }), PreconditionFailedError);

  await prepare("ln guarded twin");
  await files.write("guarded", "", { inPlace: true });
  assert.equal(await files.readText("twin"), "");
});

test("a path chooses its root", async () => {
  const cases = [
    ["./x/../plain", "/workspace/plain", "workspace"],
    ["/workspace//absolute", "/workspace/absolute", "workspace"],
    ["~tilde", "/workspace/~tilde", "workspace"],
    ["~/.rc", "/home/workspace/.rc", "home"],
    ["~//twice", "/home/workspace/twice", "home"],
    ["/tmp/outside", "/tmp/outside", "fs"],
  ] as const;
  for (const [path, absolute, root] of cases) {
    await files.write(path, path);
    assert.equal((await workspace.exec(["cat", absolute])).stdout, path);
    assert.ok((await files.ticket(path)).url.endsWith(`?root=${root}`), `${path} is in ${root}`);
  }

  for (const path of ["../tmp/climbed", "~/../../tmp/climbed", "directory/"]) {
    await assert.rejects(files.write(path, ""), RangeError);
  }

  assert.ok(names(await files.list()).includes("plain"));
  assert.ok(names(await files.list("~")).includes(".rc"));
  assert.ok(names(await files.list("/")).includes("workspace"));
});

test("a file is streamed both ways, and a source that fails leaves it as it was", async () => {
  const chunks = Array.from({ length: 12 }, () => randomBytes(MIB));
  await files.write("large", Readable.from(chunks));

  async function* failing() {
    yield "part";
    await Promise.reject(new RangeError("the source failed"));
  }
  await assert.rejects(files.write("large", failing()), RangeError);
  await assert.rejects(files.write("large", createReadStream(join(scratch, "missing"))), { code: "ENOENT" });
  await assert.rejects(files.write("large", Readable.from(chunks), { ifAbsent: true }), PreconditionFailedError);
  assert.ok((await buffer(await files.readStream("large"))).equals(Buffer.concat(chunks)));
});

test("a download that is cut fails", async () => {
  using link = await relayed();
  await prepare("truncate -s 4G sparse");
  const download = await link.client.workspace(workspace.name).files.readStream("sparse");
  link.relay.cut();
  await assert.rejects(buffer(download), TransportError);
  await files.delete("sparse");
});

test("a tree is walked and searched", async () => {
  await prepare(`mkdir -p tree/src tree/node_modules tree/locked; chmod 0 tree/locked
    printf 'one\\nNeedle two\\n' > tree/src/a.py; echo needle > tree/node_modules/b.js`);
  const exclude = ["node_modules", "*.log"];

  const skipped: Skipped[] = [];
  const entries = await toArray(files.walk("tree", { exclude, onSkipped: (entry) => skipped.push(entry) }));
  assert.deepEqual(names(entries), ["locked", "src", "src/a.py"]);
  assert.deepEqual(names(skipped), ["locked"]);

  const { matches } = await files.search("tree", { text: "needle two", ignoreCase: true, exclude });
  assert.deepEqual(matches, [{ name: "src/a.py", type: "file", line: 2, text: "Needle two" }]);
  assert.deepEqual(names((await files.search("tree", { name: "*.js" })).matches), ["node_modules/b.js"]);
});

test("a listing goes on past its first page", async () => {
  await prepare("mkdir many; cd many; seq 10001 | xargs touch");
  assert.equal(new Set(names(await files.list("many"))).size, 10_001);
  assert.equal((await toArray(files.walk("many"))).length, 10_001);
});

test("an archive goes down and up", async () => {
  await prepare("mkdir -p from/sub; echo abc > from/sub/a; chmod 755 from/sub/a; touch from/x.log");
  const archive = await buffer(await files.readArchive("from", { exclude: ["*.log"] }));
  assert.equal(execFileSync("tar", ["-xO"], { input: archive, encoding: "utf8" }), "abc\n");

  assert.deepEqual(await files.writeArchive("to", archive), { files: 1, bytes: 4, skipped: [] });
  await files.writeArchive("~/piped", await files.readArchive("to"));
  assert.equal((await files.stat("~/piped/sub/a")).mode, "0755");
});

test("a watch reports changes until its directory is gone", async () => {
  await files.mkdir("watched/sub");
  using watch = await files.watch("watched", { recursive: true });
  await prepare("touch watched/sub/new; rm -r watched");

  const events = await toArray(watch);
  assert.deepEqual(events[0], { type: "created", name: "sub/new" });
  assert.equal(events.at(-1)?.type, "ended");
});

test("a watch that is closed finishes, and one that is cut fails", async () => {
  await files.mkdir("quiet");
  const closed = await files.watch("quiet");
  const events = toArray(closed);
  closed.close();
  assert.deepEqual(await events, []);

  using link = await relayed();
  const cut = await link.client.workspace(workspace.name).files.watch("quiet");
  link.relay.cut();
  await assert.rejects(toArray(cut), TransportError);
});

test("a ticket opens its URL, for its methods", async () => {
  const { host, ca } = gateway();
  async function call(method: string, { url, ticket }: Ticket) {
    const headers = { authorization: `Bearer ticket.ptyard.dev.${ticket}` };
    const sent = request(url, { method, headers, ca, agent: false, servername: "ptyard.ptyard-system.svc" }).end();
    const [response] = (await once(sent, "response")) as [IncomingMessage];
    return { code: response.statusCode, body: await text(response) };
  }

  await files.write("~/a report", "figures");
  const reading = await files.ticket("~/a report", { gateway: `https://${host}` });
  assert.deepEqual(await call("GET", reading), { code: 200, body: "figures" });
  assert.equal((await call("DELETE", reading)).code, 403);

  const deleting = await files.ticket("~/a report", { gateway: `https://${host}`, methods: ["GET", "DELETE"] });
  assert.equal((await call("DELETE", deleting)).code, 200);
});
