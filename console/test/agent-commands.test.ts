import assert from "node:assert/strict";
import { test } from "node:test";
import type { CommandEntry } from "@ptyard/sdk/web";
import { CommandLog, type Command } from "../src/agent/command-log";
import { limits } from "../src/agent/limits";
import { outcomeOf } from "../src/agent/outcome";
import { activityOf, toRows } from "../src/agent/rows";
import { answer, ask, end, fold, prompt, run, start, tools, update } from "./agent-entries";

function logOf(...events: object[]): CommandLog {
  const log = new CommandLog();
  for (const event of events) log.add({ seq: log.seq + 1, atMs: 0, ...event } as CommandEntry);
  return log;
}

const began = (id: string, command: string, atMs = 0) => ({ type: "started", id, command, atMs });
const printed = (id: string, text: string) => ({ type: "output", id, text });
const exited = (id: string, exitCode: number, stopped?: string) => ({ type: "ended", id, exitCode, stopped });
const call = (command: string, id: string) => update("tool_call", run(command, id));
const completed = (toolCallId: string, rest?: object) =>
  update("tool_call_update", { toolCallId, status: "completed", ...rest });

test("each command keeps the end of its own output, and says when that is not all", () => {
  const flood = printed("b", "x".repeat(limits.commandOutputChars));
  const log = logOf(began("a", "a"), began("b", "b"), printed("a", "1"), flood, printed("b", "y"), printed("a", "2"));
  const [a, b] = log.snapshot();
  assert.deepEqual([a?.output, a?.isCut], ["12", false]);
  assert.deepEqual([b?.output.length, b?.output.at(-1), b?.isCut], [limits.commandOutputChars, "y", true]);
});

test("after entries were dropped, only what runs is shown as running", () => {
  const log = logOf(began("gone", "a"), began("done", "b"), exited("done", 0));
  log.recover([{ id: "unseen", command: "make", cwd: "/" }], 0);
  assert.deepEqual(
    log.snapshot().map(({ line, isCut }) => `${line} ${isCut}`),
    ["b false", "make true"],
  );
});

test("at the limit a command that has ended goes before one that runs", () => {
  const others = Array.from({ length: limits.commands }, (_, id) => [began(`${id}`, "x"), exited(`${id}`, 0)]);
  const commands = logOf(began("server", "serve"), ...others.flat()).snapshot();
  assert.deepEqual([commands.length, commands[0]?.id, commands[1]?.id], [limits.commands, "server", "1"]);
});

test("a command joins the call that ran it, and not an earlier or a denied one with the same text", () => {
  const { items } = fold(call("ls", "old"), completed("old"), ask("no"), answer("no", false), call("ls", "new"));
  const rows = toRows(items, logOf(began("x", "ls", 4900)).snapshot());
  assert.deepEqual(
    rows.map((row) => row.command?.id),
    [undefined, undefined, "x"],
  );
});

test("a command with no call gets a row in its turn", () => {
  const { items } = fold(...start("a"), prompt("b"));
  const rows = toRows(items, logOf(began("x", "make", 9000)).snapshot());
  assert.deepEqual(
    rows.map(({ item }) => (item.type === "tool" ? item.call.command : item.type)),
    ["prompt", "make", "prompt"],
  );
});

test("a command succeeds only with an exit code of 0", () => {
  function outcome(events: object[], command?: Command, isLive = true) {
    const [tool] = tools(...start("a"), call("ls", "c"), ...events);
    const { state, label } = outcomeOf(tool!, command, isLive);
    return `${state}: ${label}`;
  }
  const opencode = (exit: number | null) => [completed("c", { rawOutput: { metadata: { exit } } })];
  const logged = (...events: object[]) => logOf(began("x", "ls"), ...events).snapshot()[0];

  assert.equal(outcome(opencode(0)), "succeeded: Exit code 0");
  assert.equal(outcome(opencode(1)), "failed: Exit code 1");
  assert.equal(outcome(opencode(null)), "failed: Stopped");
  assert.equal(outcome([completed("c", { rawOutput: { exit_code: 2 } })]), "failed: Exit code 2");
  assert.equal(outcome([completed("c")]), "unknown: Ended");
  assert.equal(outcome([completed("c")], logged()), "running: Running");
  assert.equal(outcome([completed("c")], logged(exited("x", 3))), "failed: Exit code 3");
  assert.equal(outcome(opencode(0), logged(exited("x", 0, "interrupted"))), "failed: Interrupted, exit code 0");
  assert.equal(outcome([end("a", "lost")]), "unknown: Unfinished");
  assert.equal(outcome([], undefined, false), "unknown: Unfinished");
  assert.equal(outcome([ask("c"), end("a", "cancelled")]), "unknown: Never ran");
});

test("the log of commands is polled only while one may run, and read once after each call", () => {
  const activity = (...events: object[]) => activityOf(fold(...start("a"), ...events).items, true, false);

  assert.equal(activity().mayRun, false);
  assert.equal(activity(ask("c")).mayRun, false);
  assert.equal(activity(ask("c"), answer("c", true)).mayRun, true);
  assert.equal(activity(call("ls", "c"), completed("c")).mayRun, false);
  assert.notEqual(activity(call("ls", "c"), completed("c")).version, activity().version);
  assert.equal(activityOf([], true, true).mayRun, true);
});
