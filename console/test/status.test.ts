import assert from "node:assert/strict";
import { test } from "node:test";
import type { AgentSession, Condition, Workspace } from "../src/api/resources";
import { sortIntoLanes } from "../src/fleet/lanes";
import { notePhaseChanges } from "../src/state/phase-changes";
import { agentState, archiveDoubt, isArchived } from "../src/status";

type Status = AgentSession["status"];

const minute = (minutes: number) => Date.parse("2026-01-01T00:00:00Z") + minutes * 60_000;
const timestamp = (minutes: number) => new Date(minute(minutes)).toISOString();

function metadata(name: string) {
  return { namespace: "n", name, uid: name, creationTimestamp: timestamp(0), resourceVersion: "1" };
}

function agent(status: Status, name = "a"): AgentSession {
  return { metadata: metadata(name), spec: { workspace: "w" }, status: { lastProgressAt: timestamp(0), ...status } };
}

function condition(type: string, status: Condition["status"], since = 0): Condition {
  return { type, status, reason: "Any", message: "why", lastTransitionTime: timestamp(since) };
}

test("each agent is in the lane that says what to do about it", () => {
  const cases: [Status, number, string][] = [
    [{ phase: "Working" }, 1, "working"],
    [{ phase: "Working" }, 5, "stalled"],
    [{ phase: "Working", conditions: [condition("Ready", "Unknown")] }, 1, "stalled"],
    [{ phase: "Pending" }, 1, "working"],
    [{ phase: "Pending" }, 5, "stalled"],
    [{ phase: "AwaitingPermission" }, 600, "approval"],
    [{ phase: "Failed" }, 1, "stalled"],
    [{ phase: "Idle", lastStopReason: "error" }, 1, "stalled"],
    [{ phase: "Idle", lastStopReason: "refusal" }, 1, "stalled"],
    [{ phase: "Idle", lastStopReason: "cancelled" }, 600, "idle"],
    [{ phase: "Suspended" }, 1, "idle"],
    [{ phase: "Suspended", lastStopReason: "end_turn" }, 1, "idle"],
  ];

  for (const [status, minutes, lane] of cases) {
    assert.equal(agentState(agent(status), minute(minutes)).lane, lane, JSON.stringify(status));
  }
});

test("a failed turn stays stalled while its workspace sleeps", () => {
  for (const lastStopReason of ["error", "timeout", "budget", "lost"]) {
    const state = agentState(agent({ phase: "Suspended", lastStopReason }), minute(600));

    assert.equal(state.lane, "stalled");
    assert.equal(state.cause, `the last turn ended with ${lastStopReason}`);
  }
});

test("a prompt after a long pause is not silent until five minutes after the prompt", () => {
  const idle = agent({ phase: "Idle" });
  const prompted = agent({ phase: "Working" });
  const updated = agent({ phase: "Working", turns: 1 });

  notePhaseChanges({ objects: [idle] }, { objects: [prompted] }, minute(60));
  notePhaseChanges({ objects: [prompted] }, { objects: [updated] }, minute(63));

  assert.equal(agentState(prompted, minute(61)).label, "Working");
  assert.equal(agentState(updated, minute(64)).label, "Working");
  assert.equal(agentState(updated, minute(65)).cause, "The agent has sent nothing for 5m.");
});

test("the time that a workspace slept is no part of the wait for its start", () => {
  const conditions = [condition("Ready", "False", 0), condition("Reconciling", "True", 60)];
  const waking = agent({ phase: "Pending", conditions });

  assert.equal(agentState(waking, minute(61)).label, "Starting");
  assert.equal(agentState(waking, minute(65)).label, "Not started");
});

test("a lane counts the conversations that the filter hides", () => {
  const agents = [agent({ phase: "AwaitingPermission" }, "asking"), agent({ phase: "Idle" }, "resting")];

  const lanes = sortIntoLanes(agents, "rest", minute(1));

  assert.deepEqual(lanes.approval, { shown: [], hidden: 1 });
  assert.equal(lanes.idle.shown[0]?.agent, agents[1]);
  assert.deepEqual(lanes.stalled, { shown: [], hidden: 0 });
});

test("the archive stands in only for a workspace with no pod, and is doubted unless it has everything", () => {
  const workspace = (phase: "Running" | "Sleeping" | "Expired", archived?: Condition["status"]): Workspace => ({
    metadata: metadata("w"),
    spec: {},
    status: { phase, conditions: archived ? [condition("Archived", archived)] : [] },
  });

  assert.equal(isArchived(workspace("Running", "Unknown")), false);
  assert.equal(isArchived(workspace("Sleeping")), false);
  assert.equal(isArchived(workspace("Expired", "False")), true);

  assert.equal(archiveDoubt(workspace("Sleeping", "True")), undefined);
  assert.equal(archiveDoubt(workspace("Sleeping", "False")), "why");
  assert.equal(archiveDoubt(workspace("Sleeping", "Unknown")), "why");
});
