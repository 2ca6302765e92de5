import assert from "node:assert/strict";
import { test } from "node:test";
import { DraftStore } from "../src/state/draft-store";
import { limits } from "../src/state/limits";

class MemoryStorage {
  isFull = false;
  private readonly items = new Map<string, string>();

  get length() {
    return this.items.size;
  }

  key = (index: number) => [...this.items.keys()][index] ?? null;
  getItem = (key: string) => this.items.get(key) ?? null;
  removeItem = (key: string) => void this.items.delete(key);

  setItem(key: string, value: string) {
    if (this.isFull) throw new Error("over the quota");
    this.items.set(key, value);
  }
}

test("a draft comes back for the person who typed it, and for nobody else", () => {
  const storage = new MemoryStorage();
  new DraftStore(storage, "a/b").write("prompt", "private");

  assert.equal(new DraftStore(storage, "a/b").read("prompt"), "private");

  for (const owner of ["", "a", "a/b/"]) {
    const other = new DraftStore(storage, owner);
    assert.equal(other.read("prompt"), "");
    assert.equal(other.read("b/prompt"), "");
    assert.deepEqual(other.keys(), []);
  }
});

test("deleting one person's drafts leaves the rest of the storage", () => {
  const storage = new MemoryStorage();
  const first = new DraftStore(storage, "first");
  const second = new DraftStore(storage, "second");
  first.write("prompt", "one");
  second.write("prompt", "two");

  first.clear();

  assert.deepEqual(first.keys(), []);
  assert.equal(second.read("prompt"), "two");
});

test("a draft that the storage refuses is kept in memory, and evicts no other", () => {
  const storage = new MemoryStorage();
  const drafts = new DraftStore(storage, "");
  drafts.write("old", "kept");

  storage.isFull = true;
  assert.equal(drafts.write("new", "typed"), false);
  assert.equal(drafts.read("new"), "typed");
  assert.deepEqual(drafts.keys(), ["old", "new"]);
  assert.equal(drafts.hasUnsaved, true);

  drafts.write("new", "");
  assert.equal(drafts.hasUnsaved, false);
  assert.deepEqual(drafts.keys(), ["old"]);
});

test("only drafts that are past their time are pruned", () => {
  const storage = new MemoryStorage();
  storage.setItem("ptyard.theme", "dark");
  new DraftStore(storage, "gone", () => 0).write("prompt", "old");
  new DraftStore(storage, "here", () => 1).write("prompt", "recent");

  const drafts = new DraftStore(storage, "here", () => limits.draftTtlMs + 1);
  drafts.prune();

  assert.equal(drafts.read("prompt"), "recent");
  assert.equal(storage.getItem("ptyard.theme"), "dark");
  assert.equal(storage.length, 2);
});
