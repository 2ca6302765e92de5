import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { type FileEntry, NotFoundError } from "@ptyard/sdk/web";
import { limits } from "../src/files/limits";
import { type Destination, UploadQueue } from "../src/files/upload-queue";

/** A queue for a folder in which `etag` stands for a file that is there. A write lasts until the test ends it. */
function setUp(etag?: string) {
  const folder = { etag, writes: [] as { precondition: unknown; finish: () => void }[] };
  const missing = new NotFoundError({ code: 404, reason: "NotFound", message: "missing" });
  const files: Destination["files"] = {
    stat: () =>
      folder.etag ? Promise.resolve({ type: "file", etag: folder.etag } as FileEntry) : Promise.reject(missing),
    write: (_path, _content, { ifMatch, ifAbsent, signal } = {}) =>
      new Promise((resolve, reject) => {
        folder.writes.push({ precondition: ifMatch ?? ifAbsent, finish: () => resolve({} as FileEntry) });
        signal?.addEventListener("abort", () => reject(new Error("aborted")));
      }),
  };

  const queue = new UploadQueue();
  return {
    folder,
    queue,
    add: (chosen: File[]) => queue.add({ namespace: "n", workspace: "w", folder: "", files }, chosen),
    states: async () => {
      await settle();
      return queue.all.value.map(({ progress }) => progress.state);
    },
  };
}

const some = (number: number) => Array.from({ length: number }, (_, index) => new File(["x"], `${index}`));

test("two uploads run at once, and one that ends in any way makes room for the next", async () => {
  const { folder, queue, add, states } = setUp();
  const huge = Object.defineProperty(new File([], "huge"), "size", { value: limits.transferBytes + 1 });
  add([huge, ...some(4)]);
  assert.deepEqual(await states(), ["failed", "sending", "sending", "waiting", "waiting"]);

  folder.writes[0]!.finish();
  queue.cancel(queue.all.value[2]!);
  assert.deepEqual(await states(), ["failed", "done", "cancelled", "sending", "sending"]);
  assert.ok(folder.writes.every(({ precondition }) => precondition === true));
});

test("Replace covers only the file that was there when the person was asked", async () => {
  const { folder, queue, add, states } = setUp("first");
  add(some(1));
  assert.deepEqual(await states(), ["taken"]);

  folder.etag = "second";
  queue.retry(queue.all.value[0]!);
  assert.deepEqual(await states(), ["taken"]);

  queue.retry(queue.all.value[0]!);
  assert.deepEqual(await states(), ["sending"]);
  assert.deepEqual(
    folder.writes.map(({ precondition }) => precondition),
    ["second"],
  );
});

test("more files than the list holds are all refused", async () => {
  const { add, states } = setUp();
  assert.throws(() => add(some(limits.uploads + 1)), /none was added/);
  assert.deepEqual(await states(), []);
});
