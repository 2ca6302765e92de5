import assert from "node:assert/strict";
import { test } from "node:test";
import type { TurnChanges } from "@ptyard/sdk/web";
import type { AgentTask, Workspace } from "../src/api/resources";
import { absenceOf, diffNotices } from "../src/review/notices";
import { mergeNotices, turnLabel, undoneTurns } from "../src/review/turns";
import { taskCaveat, undoObstacle } from "../src/review/undo-text";
import type { LoadedDiff } from "../src/review/use-changes";

const ENDED: TurnChanges = {
  number: 1,
  id: "task-1-1",
  diffId: "d",
  changes: { files: 1, insertions: 1, deletions: 0 },
};
const RUNNING: TurnChanges = { number: 2, id: "", running: true };

const workspaceIn = (phase: string) => ({ status: { phase } }) as Workspace;
const taskWith = (status: object) => ({ status }) as AgentTask;

test("a turn is undone until its undo is, and not by an undo that failed", () => {
  const turn = (number: number, undoes?: number, notices?: string[]) => ({ number, id: "", undoes, notices });
  const turns = [turn(1), turn(2, 1), turn(3, 2), turn(4, 1, ["the undo failed: the volume is too full"]), turn(5, 3)];

  assert.deepEqual([...undoneTurns(turns.slice(0, 2)).keys()], [1]);
  assert.deepEqual([...undoneTurns(turns.slice(0, 4)).keys()], [2]);
  assert.deepEqual([...undoneTurns(turns).keys()], [3, 1]);
  assert.equal(turnLabel(turns[3]!, false), "Turn 4 · failed undo of turn 1 · no checkpoint");
});

test("a notice shows once, in its full form, and the archive's is kept", () => {
  const listed = ['files that became ignored show as deleted, but are still there: "größe"'];
  const headers = ["files that became ignored show as deleted, but are still there: 'gr??e'", "the archive is behind"];

  assert.deepEqual(mergeNotices(listed, headers), [...listed, "the archive is behind"]);
});

test("a task's diff says what it lacks, and never borrows the conversation's notices", () => {
  const source = { patch: new Uint8Array(), notices: ["the archive's copy may be behind"] };
  const diff: LoadedDiff = { root: "repository", source, files: [], notices: [], added: 0, removed: 0 };
  const list = {
    turns: [ENDED, { ...ENDED, number: 2, id: "", undoes: 1 }],
    notices: ["files also changed between turns"],
  };

  assert.deepEqual(diffNotices(diff, list, undefined), [
    "This is the task's diff from the end of its last attempt, so it lacks the undo of turn 1.",
    "The archive's copy may be behind.",
  ]);
  assert.deepEqual(diffNotices({ ...diff, root: "workspace", fallbackCause: "it has none" }, list, undefined), [
    "These are the changes of the task's conversation, since it has none.",
    "Files also changed between turns.",
    "The archive's copy may be behind.",
  ]);
});

test("a task's diff lacks every change after its last attempt", () => {
  const source = { patch: new Uint8Array(), notices: [] };
  const diff: LoadedDiff = { root: "repository", source, files: [], notices: [], added: 0, removed: 0 };
  const notices = (...later: TurnChanges[]) => diffNotices(diff, { turns: [ENDED, ...later] }, undefined).join(" ");
  const undo = { ...ENDED, number: 2, id: "u", undoes: 1 };
  const plain = { ...ENDED, number: 3, id: "p" };
  const idle = { ...plain, changes: { files: 0, insertions: 0, deletions: 0 } };

  assert.match(notices(undo, plain), /lacks the undo of turn 1 and turn 3\.$/);
  assert.match(notices(undo, idle), /lacks the undo of turn 1\.$/);
  assert.match(notices(undo, { ...RUNNING, id: "task-2-1" }), /lacks the undo of turn 1\. A turn is running/);
  assert.equal(notices(undo, { ...plain, id: "task-2-1" }), "");
  assert.equal(notices(idle), "");
});

test("a missing checkpoint never reads as no changes", () => {
  const notices = ["no checkpoint was taken: the image has no git"];
  const list = { turns: [{ number: 1, id: "", notices }, RUNNING], notices };
  const causes = ["No checkpoint was taken: the image has no git."];

  assert.deepEqual(absenceOf(list, undefined), { title: "The changes were not recorded", causes });
  assert.deepEqual(absenceOf(list, 1), { title: "Turn 1 has no diff", causes });
  assert.equal(absenceOf(list, 2)?.title, "Turn 2 is running");
  assert.equal(absenceOf(list, 3)?.title, "There is no turn 3");
  assert.equal(absenceOf({ turns: [RUNNING] }, undefined)?.title, "No changes yet");
  assert.equal(absenceOf({ turns: [ENDED] }, 1), undefined);
});

test("an undo is offered only where it can work", () => {
  const obstacle = (turn: TurnChanges, phase: string, task?: AgentTask, others: TurnChanges[] = []) =>
    undoObstacle(turn, [turn, ...others], workspaceIn(phase), task) ?? "none";

  assert.equal(obstacle(ENDED, "Sleeping", taskWith({ phase: "Succeeded" })), "none");
  assert.match(obstacle(ENDED, "Running", taskWith({ phase: "Verifying" })), /has not ended/);
  assert.match(obstacle(ENDED, "Running", undefined, [RUNNING]), /is running/);
  assert.match(obstacle(ENDED, "Suspended"), /suspended/);
  assert.match(obstacle(ENDED, "Expired"), /expired/);
  assert.match(obstacle({ number: 1, id: "" }, "Running"), /no checkpoint/);
  assert.match(obstacle({ ...ENDED, changes: { files: 0, insertions: 0, deletions: 0 } }, "Running"), /no files/);
});

test("an undo's dialog names only what the task has delivered", () => {
  assert.match(taskCaveat(taskWith({ branch: "fix", pullRequest: "url" })), /branch fix and its pull request keep/);
  assert.match(taskCaveat(taskWith({ branch: "fix" })), /branch fix keeps/);
  assert.doesNotMatch(taskCaveat(taskWith({})), /branch/);
});

test("an undo's dialog promises that a task's diff stays only if it has one", () => {
  assert.match(taskCaveat(taskWith({ changes: ENDED.changes })), /its diff stay as they are/);
  assert.match(taskCaveat(taskWith({})), /“All changes” loses this turn's changes/);
});

test("a task outside a repository says so without git's exit code", () => {
  const source = { patch: new Uint8Array(), notices: [] };
  const diff: LoadedDiff = { root: "workspace", source, files: [], notices: [], added: 0, removed: 0 };
  const notice = (git: string) => {
    const fallbackCause = `this task has no diff: the task does not work in a git repository (${git})`;
    return diffNotices({ ...diff, fallbackCause }, undefined, undefined).join(" ");
  };

  assert.equal(
    notice("git exited with code 128: not a git repository (or any parent up to mount point /)"),
    "These are the changes of the task's conversation, since the task does not work in a git repository.",
  );
  assert.match(notice("git exited with code 128: detected dubious ownership"), /dubious ownership/);
});
