// The web entry in a real Chromium, served file by file as it was installed. `ptyard ui` is the page's server.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import type * as webEntry from "@ptyard/sdk/web";
import { launchChromium } from "./support/chromium.js";
import { namespace, scratch, sharedWorkspace } from "./support/cluster.js";

declare global {
  interface Window {
    sdk: typeof webEntry;
    /** The shared workspace, through a client with these options. */
    workspaceWith(options?: webEntry.ClientOptions): webEntry.Workspace;
    /** The name of the error that a call fails with. */
    failureOf(call: Promise<unknown>): Promise<string>;
  }
}

const workspace = await sharedWorkspace();

// The SDK's files are too many for a flat folder of assets, so the page loads them through a route of Playwright's.
writeFileSync(join(scratch, "index.html"), "<!doctype html>");
const ui = spawn("ptyard", ["ui", "--namespace", namespace, "--no-open", "--assets", scratch]);
after(() => ui.kill());
const [link] = (await once(createInterface(ui.stdout), "line")) as [string];
const { origin, hash } = new URL(link);

const browser = await launchChromium();
after(() => browser.close());
const page = await browser.newPage();

const dist = new URL("..", import.meta.resolve("@ptyard/sdk/web"));
await page.route(`${origin}/sdk/**`, (route) => {
  const path = route.request().url().slice(`${origin}/sdk/`.length);
  const file = new URL(path === "parser.js" ? import.meta.resolve("eventsource-parser") : path, dist);
  const body = readFileSync(file, "utf8").replace('"eventsource-parser"', '"/sdk/parser.js"');
  return route.fulfill({ contentType: "text/javascript", body });
});
await page.goto(origin);
await page.evaluate(
  async ({ script, name, defaults }) => {
    window.sdk = (await import(script)) as typeof webEntry;
    window.workspaceWith = (options) => new window.sdk.Client({ ...defaults, ...options }).workspace(name);
    window.failureOf = (call) =>
      call.then(
        () => "none",
        (error: Error) => error.name,
      );
  },
  { script: "/sdk/web/index.js", name: workspace.name, defaults: { namespace, token: hash.slice("#token=".length) } },
);

test("a page writes a Blob with progress, and reads it back with the etag that guards a later write", async () => {
  const size = 3 * 1024 * 1024;
  const seen = await page.evaluate(async (size) => {
    const { files } = window.workspaceWith();
    let progress: number[] = [];
    const onProgress = (sent: number, total: number) => (progress = [sent, total]);

    const written = await files.write("big", new Blob([new Uint8Array(size).fill(200)]), { onProgress });
    const { blob, etag } = await files.readBlob("big");
    const bytes = new Uint8Array(await blob.arrayBuffer());
    await files.write("big", new Blob(["é"]).stream(), { ifMatch: etag });

    return {
      progress,
      isSame: written.etag === etag && bytes.length === size && bytes.every((byte) => byte === 200),
      stale: await window.failureOf(files.write("big", "late", { ifMatch: etag, onProgress() {} })),
      text: await new Response(await files.readStream("big")).text(),
    };
  }, size);

  assert.deepEqual(seen, { progress: [size, size], isSame: true, stale: "PreconditionFailedError", text: "é" });
});

test("a page holds no more of an answer than it is allowed to", async () => {
  await workspace.files.write("ten", "0123456789");
  const seen = await page.evaluate(async () => {
    const { files } = window.workspaceWith({ maxAnswerBytes: 9 });
    const start = await files.readBlob("ten", { maxBytes: 4, truncate: true });
    return [
      await window.failureOf(files.read("ten")),
      await window.failureOf(files.readBlob("ten")),
      await window.failureOf(files.stat("ten")),
      [await start.blob.text(), start.truncated],
      (await files.readBlob("ten", { maxBytes: 10 })).truncated,
    ];
  });

  const refused = "AnswerTooLargeError";
  assert.deepEqual(seen.slice(0, 3), [refused, refused, refused]);
  assert.deepEqual(seen.slice(3), [["0123", true], false]);
});

test("a page follows changes, and an abort ends a watch and an upload", async () => {
  const seen = await page.evaluate(async () => {
    const { files } = window.workspaceWith();
    await files.mkdir("watched");
    const stop = new AbortController();
    const events = (await files.watch("watched", { signal: stop.signal }))[Symbol.asyncIterator]();
    await files.mkdir("watched/new");
    const first = (await events.next()).value;

    const large = new Blob([new Uint8Array(64 * 1024 * 1024)]);
    const upload = files.write("aborted", large, { signal: stop.signal, onProgress: () => stop.abort() });
    return [first, await window.failureOf(upload), await window.failureOf(events.next())];
  });

  assert.deepEqual(seen, [{ type: "created", name: "new" }, "AbortError", "AbortError"]);
});

test("a page attaches with its token, and learns why a socket was refused", async () => {
  const seen = await page.evaluate(async () => {
    const shell = window.workspaceWith().shell("paged", { command: ["sh", "-c", "read word; echo got-$word; exit 3"] });
    let output = "";
    const onOutput = (data: Uint8Array) => (output += new TextDecoder().decode(data));
    const attachment = await shell.attach({ onOutput });
    attachment.write("it\r");
    const end = await attachment.ended;

    let refusals = 0;
    const stranger = window.workspaceWith({ token: "00", onUnauthorized: () => (refusals += 1) });
    return {
      end: [end.reason, output.includes("got-it")],
      gone: await shell.connect({ sessionId: "0000000000000000", onOutput }).ended,
      stranger: [await window.failureOf(stranger.shell().attach({ onOutput })), refusals],
    };
  });

  assert.deepEqual(seen, { end: ["exited", true], gone: { reason: "lost" }, stranger: ["UnauthorizedError", 1] });
});
