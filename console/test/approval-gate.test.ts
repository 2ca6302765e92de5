import assert from "node:assert/strict";
import { test } from "node:test";
import { ApprovalGate, describeAnswer, type Attempt } from "../src/agent/approval-gate";
import { answer, ask, end, fold, start } from "./agent-entries";

const { items } = fold(ask("a"), answer("a", true), ask("auto"), answer("auto", true, "policy"), ask("b"));

function afterFirst(attempt?: Attempt): ApprovalGate {
  const gate = new ApprovalGate();
  assert.equal(gate.offer("a", items).state, "open");
  if (attempt) gate.record("a", attempt);
  return gate;
}

test("the next request can be answered only if this person's own answer ended the last", () => {
  const attempts = ["won", "sending", "lost", "failed", undefined] as const;
  assert.deepEqual(
    attempts.map((attempt) => afterFirst(attempt).offer("b", items).state),
    ["open", "waiting", "held", "held", "held"],
  );
});

test("an acknowledgement covers one request", () => {
  const gate = afterFirst();
  gate.offer("b", items);
  gate.acknowledge("b");
  assert.equal(gate.offer("b", items).state, "open");
  assert.equal(gate.offer("c", items).state, "held");
});

test("a request that the policy answered neither causes a hold nor lifts one", () => {
  const states = (["won", undefined] as const).map((attempt) => {
    const gate = afterFirst(attempt);
    gate.offer("auto", items);
    return gate.offer("b", items).state;
  });
  assert.deepEqual(states, ["open", "held"]);
});

test("the request on offer stays so while it waits", () => {
  const gate = afterFirst();
  assert.deepEqual([gate.choose(["z", "a"]), gate.choose(["z", "y"]), gate.choose([])], ["a", "z", undefined]);
});

test("a hold says what became of the previous request", () => {
  function told(...events: object[]) {
    const gate = afterFirst().offer("b", fold(...start("t"), ask("a"), ...events).items);
    return gate.state === "held" && gate.previous && describeAnswer(gate.previous);
  }

  assert.equal(told(answer("a", false)), "admin denied “ls”");
  assert.equal(told(end("t", "cancelled")), "the request for “ls” was withdrawn");
});
