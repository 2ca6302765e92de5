import assert from "node:assert/strict";
import { PassThrough } from "node:stream";
import { test, type TestContext } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { follow } from "../src/files/follow";

/** A follower whose pauses end when the test says. */
async function start(context: TestContext) {
  const stop = new AbortController();
  context.after(() => stop.abort());

  let pauses: (() => void)[] = [];
  const world = {
    isAsleep: false,
    /** The calls that would wake a workspace. */
    calls: [] as string[],
    state: "",
    events: new PassThrough({ objectMode: true }),
    stop,
    async passTime() {
      await settle();
      const due = pauses;
      pauses = [];
      for (const resume of due) resume();
      await settle();
    },
  };

  void follow(
    {
      checkAwake: () => (world.isAsleep ? Promise.reject(new Error("asleep")) : Promise.resolve()),
      watch() {
        world.calls.push("watch");
        world.events = new PassThrough({ objectMode: true });
        return Promise.resolve(world.events);
      },
      refresh: () => Promise.resolve(void world.calls.push("refresh")),
      pause: () => new Promise((resolve) => pauses.push(resolve)),
    },
    ({ state }) => (world.state = state),
    stop.signal,
  );
  await settle();
  assert.deepEqual([world.calls.splice(0), world.state], [["watch", "refresh"], "live"]);
  return world;
}

test("a burst of changes costs one refresh, and silence none", async (context) => {
  const world = await start(context);
  for (let change = 0; change < 100; change++) world.events.write({});
  await world.passTime();
  await world.passTime();
  assert.deepEqual(world.calls, ["refresh"]);
});

test("a broken watch is reported, opened again and caught up with", async (context) => {
  const world = await start(context);
  world.events.destroy(new Error("cut"));
  await settle();
  assert.equal(world.state, "broken");

  await world.passTime();
  assert.deepEqual([world.calls, world.state], [["watch", "refresh"], "live"]);
});

for (const last of ["a change", "its end"]) {
  test(`a workspace that has gone to sleep is not called after ${last} comes from the watch`, async (context) => {
    const world = await start(context);
    world.isAsleep = true;
    if (last === "a change") world.events.write({});
    else world.events.end();

    for (let round = 0; round < 3; round++) await world.passTime();
    assert.deepEqual([world.calls, world.state], [[], "broken"]);
  });
}

test("a refresh that is due when following stops is not made", async (context) => {
  const world = await start(context);
  world.events.write({});
  await settle();
  world.stop.abort();
  await world.passTime();
  assert.deepEqual(world.calls, []);
});
