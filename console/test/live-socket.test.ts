import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { limits } from "../src/state/limits";
import { followSocket, type Socket } from "../src/state/live-socket";

const APPLIED = { kind: "AgentTask", type: "applied", object: {} };
const RESET = { kind: "AgentTask", type: "reset", objects: [] };

function connect(context: TestContext, expectsHeartbeats = true) {
  context.mock.timers.enable({ apis: ["setTimeout"] });

  const seen = { batches: [] as number[], reachable: [] as boolean[], isClosed: false };
  const socket: Socket = { onmessage: null, onclose: null, close: () => (seen.isClosed = true) };
  const stop = new AbortController();

  const ended = followSocket(socket, {
    expectsHeartbeats,
    signal: stop.signal,
    onFrames: (frames) => seen.batches.push(frames.length),
    onReachable: (reachable) => seen.reachable.push(reachable),
  });

  const send = (frame: object) => {
    socket.onmessage?.call(socket as WebSocket, new MessageEvent("message", { data: JSON.stringify(frame) }));
  };
  return { seen, send, stop, ended, pass: (ms: number) => context.mock.timers.tick(ms) };
}

test("a burst of frames is applied in few batches, none over the limit", (context) => {
  const { seen, send, pass } = connect(context);

  for (let index = 0; index < limits.frameBatchSize + 1000; index++) send(APPLIED);
  pass(limits.frameBatchMs);

  assert.deepEqual(seen.batches, [limits.frameBatchSize, 1000]);
});

test("a socket that misses its heartbeats is given up, though it never closes", async (context) => {
  const { seen, send, pass, ended } = connect(context);

  pass(limits.heartbeatDeadlineMs - 1);
  send({ type: "heartbeat", reachable: true });
  pass(limits.heartbeatDeadlineMs - 1);
  assert.equal(seen.isClosed, false);

  pass(1);
  assert.equal(seen.isClosed, true);
  await ended;
});

test("an older server is not expected to send heartbeats", (context) => {
  const { seen, send, pass } = connect(context, false);

  send(RESET);
  pass(10 * limits.heartbeatDeadlineMs);

  assert.deepEqual(seen, { batches: [1], reachable: [true], isClosed: false });
});

test("only a heartbeat takes back that the cluster is unreachable", (context) => {
  const { seen, send } = connect(context);

  send({ kind: "AgentTask", type: "error", message: "refused" });
  send({ type: "heartbeat", reachable: false });
  send(RESET);
  assert.deepEqual(seen.reachable, [false]);

  send({ type: "heartbeat", reachable: true });
  assert.deepEqual(seen.reachable, [false, true]);
});

test("frames of a namespace that was left are never applied", async (context) => {
  const { seen, send, stop, pass, ended } = connect(context);

  send(APPLIED);
  stop.abort();
  pass(limits.frameBatchMs);

  await ended;
  assert.deepEqual(seen.batches, []);
});
