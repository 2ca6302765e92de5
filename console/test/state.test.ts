import assert from "node:assert/strict";
import { test } from "node:test";
import type { AgentSession, Workspace } from "../src/api/resources";
import { applyFrame, EMPTY, type LiveFrame } from "../src/state/inventory";
import { href, parseRoute, workspaceRoute } from "../src/state/route";
import { agentState, archiveDoubt, isArchived } from "../src/status";

const START = "2026-01-01T00:00:00Z";

const agent = (name: string, status: AgentSession["status"] = {}): AgentSession => ({
  metadata: { namespace: "n", name, uid: name, creationTimestamp: START },
  spec: { workspace: "w" },
  status,
});

test("the inventory stays sorted, and an error lasts until the kind's next frame", () => {
  const kind = "AgentSession";
  const frames: LiveFrame[] = [
    { kind, type: "reset", objects: [agent("d"), agent("a"), agent("c")] },
    { kind, type: "error", message: "down" },
    { kind, type: "applied", object: agent("b") },
    { kind, type: "applied", object: agent("d") },
    { kind, type: "deleted", object: agent("c") },
  ];
  assert.equal(frames.slice(0, 2).reduce(applyFrame, EMPTY)[kind].error, "down");
  assert.deepEqual(frames.reduce(applyFrame, EMPTY)[kind], { objects: [agent("a"), agent("b"), agent("d")] });
});

test("each agent is in the lane that says what to do about it", () => {
  const lane = (status: AgentSession["status"], minutes = 1) =>
    agentState(agent("a", { lastProgressAt: START, ...status }), Date.parse(START) + minutes * 60_000).lane;
  const unknown = [{ type: "Ready", status: "Unknown", reason: "Unreachable", message: "", lastTransitionTime: START }];
  assert.equal(lane({ phase: "Working" }), "working");
  assert.equal(lane({ phase: "Working" }, 5), "stalled");
  assert.equal(lane({ phase: "Working", conditions: unknown }), "stalled");
  assert.equal(lane({ phase: "Pending" }), "working");
  assert.equal(lane({ phase: "Pending" }, 5), "stalled");
  assert.equal(lane({ phase: "AwaitingPermission" }, 600), "approval");
  assert.equal(lane({ phase: "Failed" }), "stalled");
  assert.equal(lane({ phase: "Idle", lastStopReason: "error" }), "stalled");
  assert.equal(lane({ phase: "Idle", lastStopReason: "cancelled" }, 600), "idle");
  assert.equal(lane({ phase: "Suspended" }), "idle");
});

test("a route survives the address bar, and an unknown one is the fleet", () => {
  const route = workspaceRoute("n", "w", { tab: "files", path: "a b/?#%&=+é", shell: "w.x" });
  assert.deepEqual(parseRoute(new URL(href(route), "http://localhost").hash), route);
  assert.deepEqual(["", "#/nonsense/%"].map(parseRoute), [{ page: "fleet" }, { page: "fleet" }]);
});

test("the archive stands in only for a workspace with no pod, and is doubted unless it has everything", () => {
  const workspace = (phase: "Running" | "Sleeping" | "Expired", archived?: string): Workspace => ({
    metadata: agent("w").metadata,
    spec: {},
    status: {
      phase,
      conditions: archived
        ? [{ type: "Archived", status: archived, reason: "Any", message: "why", lastTransitionTime: START }]
        : [],
    },
  });
  assert.equal(isArchived(workspace("Running", "Unknown")), false);
  assert.equal(isArchived(workspace("Sleeping")), false);
  assert.equal(isArchived(workspace("Expired", "False")), true);
  assert.deepEqual(
    ["True", "False", "Unknown"].map((status) => archiveDoubt(workspace("Sleeping", status))),
    [undefined, "why", "why"],
  );
});
