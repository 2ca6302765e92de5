import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { limits } from "../src/state/limits";
import { allOf, anyOf, type Right } from "../src/state/right";
import { RightsCache } from "../src/state/rights-cache";

const attach = (name: string): Right => ({
  verb: "create",
  resource: "shells",
  subresource: "attach",
  namespace: "n",
  name,
});

/** A cache in front of a cluster whose answers and clock the test sets. */
function setUp(decide: (right: Right) => boolean | Promise<boolean>) {
  const cluster = { decide, asked: [] as Right[], now: 0 };
  const review = async (right: Right) => {
    cluster.asked.push(right);
    return cluster.decide(right);
  };
  return { cluster, cache: new RightsCache(review, () => cluster.now) };
}

test("one review serves every object where a role grants the right", async () => {
  const { cluster, cache } = setUp(() => true);
  assert.equal(cache.peek(attach("a")).allowed, undefined);

  await Promise.all(["a", "b", "c"].map((name) => cache.refresh(attach(name))));

  assert.deepEqual(cluster.asked, [{ ...attach("a"), group: "connect.ptyard.dev", name: undefined }]);
  assert.deepEqual(cache.peek(attach("never-asked")), { allowed: true });
});

test("a share grants a right for its object alone, and a denial names the right", async () => {
  const { cache } = setUp(({ name }) => name === "shared");

  await cache.refresh(attach("shared"));
  await cache.refresh(attach("private"));

  assert.deepEqual(cache.peek(attach("shared")), { allowed: true });
  assert.deepEqual(cache.peek(attach("private")), {
    allowed: false,
    reason: "You may not use this terminal. That needs the right to create shells/attach in n.",
  });
});

test("an answer is believed for its time, or until it is made old", async () => {
  const { cluster, cache } = setUp(() => true);
  const ask = async () => {
    await cache.refresh(attach("a"));
    return cache.peek(attach("a")).allowed;
  };
  await ask();

  cluster.decide = () => false;
  cluster.now = limits.rightsTtlMs - 1;
  assert.equal(await ask(), true);

  cluster.now = limits.rightsTtlMs;
  assert.equal(await ask(), false);

  cluster.decide = () => true;
  cache.expire();
  assert.equal(await ask(), true);
});

test("a review that fails offers the control, unless it was denied before", async () => {
  const { cluster, cache } = setUp(() => false);
  const elsewhere = { ...attach("a"), namespace: "other" };
  await cache.refresh(attach("a"));

  cluster.decide = () => Promise.reject(new Error("no answer"));
  cache.expire();
  await cache.refresh(attach("a"));
  await cache.refresh(elsewhere);

  assert.equal(cache.peek(attach("a")).allowed, false);
  assert.equal(cache.peek(elsewhere).allowed, true);
});

test("only a few reviews run at once, and the rest follow", async () => {
  const answers: ((allowed: boolean) => void)[] = [];
  const { cluster, cache } = setUp(() => new Promise((answer) => answers.push(answer)));

  for (let index = 0; index < 10; index++) void cache.refresh({ ...attach("a"), namespace: `n${index}` });
  await settle();
  assert.equal(cluster.asked.length, limits.concurrentReviews);

  for (const answer of answers) {
    answer(true);
    await settle();
  }
  assert.equal(cluster.asked.length, 10);
});

test("several verdicts wait only for answers that could change the result", () => {
  const yes = { allowed: true };
  const no = { allowed: false, reason: "why" };
  const pending = { allowed: undefined };

  assert.deepEqual(allOf([yes, pending, no]), no);
  assert.deepEqual(allOf([yes, pending]), pending);
  assert.deepEqual(allOf([]), yes);
  assert.deepEqual(anyOf([no, pending, yes]), yes);
  assert.deepEqual(anyOf([no, pending]), pending);
  assert.deepEqual(anyOf([no]), no);
});
