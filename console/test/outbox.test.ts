import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { ApiError, TransportError } from "@ptyard/sdk/web";
import { Outbox, type Outgoing } from "../src/agent/outbox";
import { isRefusal } from "../src/api/errors";

const refusal = (code: number) => new ApiError({ code, reason: "", message: "no" });

function setUp() {
  let stored = "";
  const slot = { read: () => stored, write: (text: string) => (stored = text) };
  const calls: (Outgoing & { resolve: (value?: unknown) => void; reject: (error: unknown) => void })[] = [];
  const open = () =>
    new Outbox(slot, (prompt) => new Promise((resolve, reject) => calls.push({ ...prompt, resolve, reject })));

  /** Answers the latest call. */
  async function answer(error?: unknown) {
    await setImmediate();
    if (error) calls.at(-1)?.reject(error);
    else calls.at(-1)?.resolve();
    await setImmediate();
  }
  return { outbox: open(), open, calls, answer };
}

const outline = ({ prompts, standings }: Outbox) =>
  prompts.map(({ id, text }) => `${text} ${standings.value[id]?.state}`);

test("prompts that are typed ahead go one at a time, each once", async () => {
  const { outbox, calls, answer } = setUp();
  void outbox.add("a");
  void outbox.add("b");

  await answer();
  assert.deepEqual(outline(outbox), ["b sending"]);
  await answer();
  assert.deepEqual([calls.map(({ text }) => text), outline(outbox)], [["a", "b"], []]);
});

test("a failure holds the prompts behind it, and not a later one", async () => {
  const { outbox, calls, answer } = setUp();
  void outbox.add("a");
  void outbox.add("b");
  await answer(refusal(409));
  assert.deepEqual(outline(outbox), ["a refused", "b held"]);

  void outbox.add("c");
  await answer();
  assert.deepEqual(
    calls.map(({ text }) => text),
    ["a", "c"],
  );
});

test("a prompt in doubt keeps its id over a reload, and a later refusal does not settle it", async () => {
  const { outbox, open, calls, answer } = setUp();
  void outbox.add("a");
  await answer(refusal(504));
  assert.deepEqual(outline(outbox), ["a inDoubt"]);

  const reloaded = open();
  void reloaded.sendAgain(reloaded.prompts[0]!);
  await answer(refusal(403));
  assert.deepEqual([calls[1]?.id, outline(reloaded)], [calls[0]?.id, ["a inDoubt"]]);
});

test("a prompt that the history has shown holds nothing back when its answer is lost", async () => {
  const { outbox, answer } = setUp();
  void outbox.add("a");
  void outbox.add("b");
  await setImmediate();
  outbox.remove(outbox.prompts[0]!.id);

  await answer(new TransportError("cut"));
  assert.deepEqual(outline(outbox), ["b sending"]);
});

test("only a refusal shows that a call had no effect", () => {
  const timeout = new DOMException("late", "TimeoutError");
  const errors = [refusal(409), new Error("blocked"), refusal(502), new TransportError("cut"), timeout];
  assert.deepEqual(errors.map(isRefusal), [true, true, false, false, false]);
});
