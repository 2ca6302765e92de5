import assert from "node:assert/strict";
import { test } from "node:test";
import type { Session, Shell } from "../src/api/resources";
import { lastEnding } from "../src/terminal/ending";

const finishedAt = "2026-03-02T21:14:07Z";

function shellWith(status: Shell["status"]): Shell {
  const metadata = { namespace: "team", name: "demo", uid: "1", creationTimestamp: finishedAt };
  return { metadata, spec: { workspace: "demo" }, status };
}

test("each way for a session to end has its own words, before and after another takes its place", () => {
  const cases: [Omit<Session, "sessionId">, string, string][] = [
    [{ phase: "Exited", exitCode: 0 }, "exited with code 0", "quiet"],
    [{ phase: "Exited", exitCode: 3 }, "exited with code 3", "attention"],
    [{ phase: "Exited", exitCode: 137, signal: "SIGKILL" }, "was ended by SIGKILL", "attention"],
    [{ phase: "Exited", exitCode: 143, signal: "SIGTERM", reason: "Stopped" }, "was stopped", "quiet"],
    [{ phase: "Failed", reason: "NoShell" }, "could not start (NoShell)", "attention"],
    [{ phase: "Lost", reason: "Sleeping" }, "ended because the workspace went to sleep", "quiet"],
    [{ phase: "Lost", reason: "PodDeleted" }, "was lost because the pod was deleted", "attention"],
    [{ phase: "Lost", reason: "Novel" }, "was lost because its pod or sidecar stopped (Novel)", "attention"],
  ];

  for (const [fields, what, tone] of cases) {
    const session = { ...fields, sessionId: "old", finishedAt };
    const expected = { sessionId: "old", finishedAt, what, tone };
    const replaced = shellWith({ phase: "Running", sessionId: "new", previous: [session] });

    assert.deepEqual(lastEnding(shellWith(session)), { ...expected, isCurrent: true });
    assert.deepEqual(lastEnding(replaced), { ...expected, isCurrent: false });
  }
});

test("a first session that is running has no ending", () => {
  assert.equal(lastEnding(shellWith(undefined)), undefined);
  assert.equal(lastEnding(shellWith({ phase: "Running", sessionId: "first" })), undefined);
});
