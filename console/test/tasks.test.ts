import assert from "node:assert/strict";
import { test } from "node:test";
import type { AgentTaskSpec, AgentTaskStatus, Attempt, HistoryEntry, WorkspaceStatus } from "@ptyard/sdk/web";
import type { AgentTask, Workspace } from "../src/api/resources";
import { applyFrames, EMPTY } from "../src/state/inventory";
import { attemptState } from "../src/tasks/attempt-state";
import { countDenials, isUnchecked, lastRunTurns, laterChanges } from "../src/tasks/caveats";
import { familyOf } from "../src/tasks/family";
import {
  hasArrived,
  isInDoubt,
  joinComments,
  markerOf,
  planFollowUp,
  promptForCopy,
  wholePrompt,
} from "../src/tasks/follow-up";
import { arrange } from "../src/tasks/lanes";
import { limits } from "../src/tasks/limits";
import { logSections } from "../src/tasks/log-sections";
import { sourcePathFor, specFrom } from "../src/tasks/new-spec";
import { budgetObstacle } from "../src/tasks/spent-budget";
import { cancelObstacle, taskState } from "../src/tasks/state";

const TIME = "2026-01-01T00:00:00Z";
const RETRIED = { "ptyard.dev/restartedAt": "2" };

const metadata = (name: string) => ({ namespace: "n", name, uid: name, resourceVersion: "1", creationTimestamp: TIME });
const holds = (type: string, reason = "", message = "") => ({
  type,
  status: "True",
  reason,
  message,
  lastTransitionTime: TIME,
});

function task(status: AgentTaskStatus, spec: Partial<AgentTaskSpec> = {}, annotations = {}, name = "t"): AgentTask {
  return { metadata: { ...metadata(name), annotations }, spec: { prompt: "Fix it.", ...spec }, status };
}

const workspace = (status: WorkspaceStatus): Workspace => ({ metadata: metadata("t"), spec: {}, status });

const PASSED: AgentTaskStatus = { phase: "Succeeded", reason: "Verified", attempts: 1, workspace: "t" };
const WORKING: AgentTaskStatus = { phase: "Running", reason: "Working", attempts: 1, workspace: "t" };
const DELIVERY = { branch: "b", commit: "c", repository: "r", since: TIME, verified: true };

test("each status has its column and its label", () => {
  const cases: [AgentTask, string][] = [
    [task({}), "queued Queued quiet"],
    [task({ phase: "Queued", reason: "TemplateNotFound" }), "waiting Blocked attention"],
    [task({ phase: "Queued", reason: "NameTaken", conditions: [holds("Stalled")] }), "waiting Blocked attention"],
    [task({ phase: "Running", reason: "SettingUp", attempts: 0 }), "running Starting active"],
    [task({ ...WORKING, reason: "Unreachable" }), "waiting Interrupted attention"],
    [task(WORKING, {}, RETRIED), "running Working active"],
    [task(WORKING, { cancel: true }), "running Cancelling quiet"],
    [task({ ...WORKING, reason: "Delivering", delivery: DELIVERY }, { cancel: true }), "running Delivering active"],
    [task({ phase: "AwaitingPermission" }), "waiting Needs approval attention"],
    [task(PASSED), "succeeded Verified good"],
    [task({ ...PASSED, reason: "Unverified" }), "succeeded Unverified quiet"],
    [task({ phase: "Failed", reason: "NoChanges" }), "failed No changes bad"],
    [task({ phase: "Failed", reason: "constructor" }), "failed Failed bad"],
    [task({ phase: "Cancelled", conditions: [holds("Stalled")] }), "failed Cancelled quiet"],
  ];

  for (const [given, expected] of cases) {
    const { lane, label, tone } = taskState(given);
    assert.equal(`${lane} ${label} ${tone}`, expected, JSON.stringify(given));
  }
});

test("a retry that has not begun hides the old verdict, unless a cancel has dropped it", () => {
  const failed: AgentTaskStatus = { phase: "Failed", conditions: [holds("Ready", "", "verify exited with code 1")] };

  assert.equal(taskState(task(failed, {}, RETRIED)).cause, "A retry is about to begin");
  assert.equal(taskState(task(PASSED, {}, RETRIED)).lane, "queued");
  assert.equal(taskState(task({ ...failed, restartedAt: "2" }, {}, RETRIED)).cause, "Verify exited with code 1");
  assert.equal(taskState(task({ phase: "Cancelled" }, { cancel: true }, RETRIED)).label, "Cancelled");
});

test("a cancel is offered only while it would do something", () => {
  assert.equal(cancelObstacle(task(WORKING)), undefined);
  assert.equal(cancelObstacle(task({ ...PASSED, delivery: DELIVERY }, {}, RETRIED)), undefined);
  assert.match(cancelObstacle(task({ ...WORKING, delivery: DELIVERY })) ?? "", /too late/);
  assert.match(cancelObstacle(task(PASSED)) ?? "", /already ended/);
});

test("the queue is in the operator's order, failures come before cancels, and a filter leaves the totals", () => {
  const tasks = [
    task({ queuedAt: "2026-01-02T00:00:00Z" }, {}, {}, "late"),
    task({}, { prompt: "Rename the Client." }, {}, "early"),
    task({ queuedAt: "2026-01-03T00:00:00Z" }, { priority: 1 }, {}, "urgent"),
    task({ phase: "Cancelled", finishedAt: "2026-01-03T00:00:00Z" }, {}, {}, "dropped"),
    task({ phase: "Failed", finishedAt: TIME }, {}, {}, "broken"),
  ];
  const names = (filter: string, lane: "queued" | "failed") =>
    arrange(tasks, filter)[lane].entries.map((entry) => entry.task.metadata.name);

  assert.deepEqual(names("", "queued"), ["urgent", "early", "late"]);
  assert.deepEqual(names("", "failed"), ["broken", "dropped"]);
  assert.deepEqual(names("client EARLY", "queued"), ["early"]);
  assert.deepEqual(arrange(tasks, "client").failed, { entries: [], total: 2, cancelled: 1 });
});

test("comments never replace a prompt that has not been sent, nor go where they could not run", () => {
  const asleep = workspace({ phase: "Sleeping" });
  const expired = workspace({ phase: "Expired" });
  const spent = workspace({ conditions: [holds("WithinBudget", "BudgetSpent")] });
  const first = { "ptyard.dev/firstPrompt": "Build it." };

  const cases: [AgentTask, Workspace | undefined, RegExp, string?][] = [
    [task(PASSED), asleep, /^Starts a new run. The result is not verified/],
    [task(WORKING, { verify: "x", deliver: { branch: "b" } }), asleep, /^Runs once.* is verified, and pushed to b/],
    [task(WORKING, {}, RETRIED), asleep, /^Joins/, "Fix it."],
    [task({ ...PASSED, phase: "Queued", attempts: 0 }), asleep, /^Joins/, "Fix it."],
    [task({ ...PASSED, phase: "Cancelled", attempts: 0 }, { cancel: true }), asleep, /^Joins/, "Fix it."],
    [task({ ...PASSED, branch: "b" }, {}, first), expired, /records are deleted/, "Build it.\n\nFix it."],
    [task({ ...PASSED, phase: "Cancelled" }, { cancel: true }, first), asleep, /was cancelled too/, "Fix it."],
    [task({ ...PASSED, phase: "Cancelled" }, { cancel: true }), asleep, /^Starts a new run\./],
    [task(PASSED), undefined, /^blocked: The workspace is gone/],
    [task({ ...WORKING, attempts: 0 }), asleep, /^blocked: A run is starting/],
    [task(WORKING, { cancel: true }), asleep, /^blocked: The task is being cancelled/],
    [task(PASSED, {}, { ...RETRIED, "ptyard.dev/fresh": "2" }), asleep, /^blocked: A fresh retry/],
    [task(PASSED), spent, /^blocked: .*budget is spent/],
    [task(PASSED, { budget: { cost: "9" } }, RETRIED), spent, /^Joins/, "Fix it."],
  ];

  for (const [given, owned, expected, preamble] of cases) {
    const plan = planFollowUp(given, owned);
    assert.match(plan.blocked === undefined ? plan.hint : `blocked: ${plan.blocked}`, expected);
    assert.equal(plan.blocked === undefined ? plan.preamble : undefined, preamble);
  }
  assert.equal(wholePrompt(task(PASSED, { prompt: "Build it. Twice." }, first)), "Build it. Twice.");
});

test("comments whose answer was lost run once, and the same words can still be meant again", () => {
  const prompt = "First.\n\nTry again.";

  assert.equal(hasArrived(task(PASSED, { prompt }, RETRIED), "Try again.", false), true);
  assert.equal(hasArrived(task(WORKING, { prompt }), "Try again.", false), false);
  assert.equal(hasArrived(task(WORKING, { prompt }), "Try again.", true), true);
  assert.equal(hasArrived(task(PASSED, { prompt }), "Try again.", true), true);
  assert.equal(hasArrived(task(PASSED, { prompt }), "Try again.", false), false);
  assert.equal(hasArrived(task(WORKING, { prompt }), "again.", true), false);
  assert.equal(hasArrived(task({ phase: "Cancelled" }, { prompt, cancel: true }), "Try again.", true), false);
  assert.equal(joinComments(prompt, "Try again."), prompt);
});

test("an unanswered send is in doubt only if the task has been retried since", () => {
  const before = task(PASSED);
  const retried = task(PASSED, {}, RETRIED);
  const marker = markerOf(before, "send");

  assert.equal(isInDoubt(retried, "send", marker), true);
  assert.equal(isInDoubt(before, "send", marker), false);
  assert.equal(isInDoubt(retried, "another", marker), false);
  assert.equal(isInDoubt(retried, "send", ""), false);
});

test("a failed clone does not send people to the CLI", () => {
  const message = "workspace t: git clone failed; see `ptyard logs t --setup`";
  const blocked = task({ phase: "Running", conditions: [holds("Ready", "", message), holds("Stalled")] });

  assert.equal(taskState(blocked).cause, "Workspace t: git clone failed");
});

test("the working directory picks the innermost source that holds it", () => {
  assert.equal(sourcePathFor("", ["app"]), "app");
  assert.equal(sourcePathFor("", ["app", "lib"]), undefined);
  assert.equal(sourcePathFor("lib/src", ["", "lib"]), "lib");
  assert.equal(sourcePathFor("library", ["", "lib"]), "");
});

test("a workspace that only has the task's name is not taken for its own", () => {
  const stranger = workspace({});
  const own = {
    ...stranger,
    metadata: { ...stranger.metadata, ownerReferences: [{ apiVersion: "v", kind: "AgentTask", name: "t", uid: "t" }] },
  };
  const among = (object: Workspace) => applyFrames(EMPTY, [{ type: "reset", kind: "Workspace", objects: [object] }]);

  assert.equal(familyOf(task({}), among(stranger)).workspace, undefined);
  assert.equal(familyOf(task({}), among(own)).workspace, own);
});

test("an attempt whose end was never recorded does not work for ever", () => {
  const attempt: Attempt = { run: 1, number: 1, turn: "", startedMs: 0, state: "Working" };

  assert.equal(attemptState(attempt, true).label, "Working");
  assert.equal(attemptState(attempt, false).label, "No end on record");
  assert.equal(
    attemptState({ ...attempt, state: "VerifyFailed", verifyExitCode: 0 }, false).label,
    "Verify kept changing files",
  );
});

test("the verify log is divided by attempt, and a long one keeps its end and says so", () => {
  const log = "[ptyard] run 1, attempt 1\n\u001b[31mred\u001b[0m\u202e\n[ptyard] run 2, attempt 1\nok\n";
  const sections = [
    { heading: "Run 1, attempt 1", output: "red\ufffd\n" },
    { heading: "Run 2, attempt 1", output: "ok\n" },
  ];
  assert.deepEqual(logSections(log), { sections, isCut: false });

  const long = logSections(`${"x".repeat(limits.shownLogChars)}\n${log}`);
  assert.deepEqual(long.sections.slice(1), sections);
  assert.equal(long.isCut, true);
});

test("fields that the form has hidden do not reach the spec", () => {
  const fields: Record<string, string> = {
    name: "a",
    prompt: "p",
    branch: "b",
    base: "main",
    priority: "0",
    workingDir: "app",
  };
  const spec = (delivery?: string): unknown =>
    JSON.parse(JSON.stringify(specFrom((name) => (name === "delivery" ? delivery : fields[name]))));

  assert.deepEqual(spec(), { prompt: "p", priority: 0, workingDir: "app" });
  assert.deepEqual(spec("branch"), { prompt: "p", priority: 0, workingDir: "app", deliver: { branch: "b" } });
});

test("only a success that nothing has checked is called unchecked", () => {
  assert.equal(isUnchecked(task({ ...PASSED, reason: "Unverified" })), true);
  assert.equal(isUnchecked(task({ ...PASSED, reason: "NoChanges" })), true);
  assert.equal(isUnchecked(task({ ...PASSED, reason: "NoChanges" }, { verify: "true" })), false);
  assert.equal(isUnchecked(task({ ...PASSED, reason: "Unverified" }, {}, RETRIED)), false);
  assert.equal(isUnchecked(task(PASSED)), false);
});

test("denials are counted in the last run alone, and in a bounded part of the history", async () => {
  const start = (turn: string) => ({ type: "turnStarted", turn });
  const answer = (allowed: boolean, optionId: string | null) => ({ type: "permissionAnswered", allowed, optionId });
  const denial = answer(false, "reject");
  const history = [
    start("a"),
    denial,
    start("b"),
    denial,
    answer(true, "once"),
    answer(false, null),
    start("x"),
    denial,
  ];
  const entries = history.map((entry, index) => ({ ...entry, seq: index + 1 }) as HistoryEntry);
  const turns = lastRunTurns([
    { run: 1, turn: "a" },
    { run: 2, turn: "b" },
  ]);

  const readPage = (after: number) =>
    Promise.resolve({ entries: entries.slice(after, after + 3), more: after + 3 < entries.length });
  assert.deepEqual(await countDenials(readPage, turns), { count: 1, isComplete: true });

  const endless = () => Promise.resolve({ entries: entries.slice(0, 2), more: true });
  assert.deepEqual(await countDenials(endless, turns), { count: 0, isComplete: false });
});

test("only what has changed files after the last attempt counts as a later change", () => {
  const turn = (id: string, files: number) => ({ id, number: 1, changes: { files, insertions: 0, deletions: 0 } });
  const turns = [turn("before", 1), turn("attempt", 1), turn("question", 0), turn("undo", 1)];
  assert.deepEqual(laterChanges(turns, ["attempt"]), [turn("undo", 1)]);
});

test("a retry's budget must be above what is spent, which in a new workspace is nothing", () => {
  const spend = { tokens: 880, cost: 0.14, budget: { cost: 0.14 } };
  const refusal = "Cost budget must be more than the 0.14 that the task has already spent.";

  assert.equal(budgetObstacle(spend, { cost: "0.01" }, false), refusal);
  assert.equal(budgetObstacle(spend, undefined, false), refusal);
  assert.match(budgetObstacle(spend, { cost: "1", tokens: 880 }, false) ?? "", /^Token budget .* 880 /);
  assert.equal(budgetObstacle(spend, { cost: "0.15" }, false), undefined);
  assert.equal(budgetObstacle(spend, { cost: "0.01" }, true), undefined);
  assert.equal(budgetObstacle(spend, { cost: "0" }, true), "Cost budget must be more than 0.");
});

test("a copy of a task has its prompts, without comments on lines", () => {
  const comments = "Please address these review comments on your changes.\n\n### a.py, line 2";
  const retried = (prompt: string) => task(PASSED, { prompt }, { "ptyard.dev/firstPrompt": "Fix it." });

  assert.equal(promptForCopy(retried(comments)), "Fix it.");
  assert.equal(promptForCopy(retried(`Test it.\n\n${comments}`)), "Fix it.\n\nTest it.");
  assert.equal(promptForCopy(task(PASSED, { prompt: comments })), comments);
});
