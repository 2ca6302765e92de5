import assert from "node:assert/strict";
import { test } from "node:test";
import { toolsOf, type Item } from "../src/agent/items";
import { limits } from "../src/agent/limits";
import { answer, ask, end, fold, prompt, run, say, start, started, tools, update } from "./agent-entries";

function line(item: Item): string {
  if (item.type === "prompt") return `${item.text} ${item.state}`;
  if (item.type === "end") return item.reason;
  return item.type === "message" ? item.text : item.type;
}

const outline = (...events: object[]) => fold(...events).items.map(line);
const edited = (rest: object) => update("tool_call_update", { toolCallId: "c", kind: "edit", ...rest });
const diff = (oldText: string, newText: string) => ({ type: "diff", path: "f", oldText, newText });

test("each queued prompt is followed by its own work", () => {
  const first = [...start("a"), say("On "), prompt("b"), prompt("c"), say("it"), ask("p")];
  assert.deepEqual(outline(...first), ["a started", "On it", "tool", "b queued", "c queued"]);
  assert.deepEqual(outline(...first, end("a"), started("b"), say("Next")).slice(3), [
    "end_turn",
    "b started",
    "Next",
    "c queued",
  ]);
});

test("a prompt that is cancelled in the queue never ran, and no work appears under it", () => {
  const events = [...start("a"), prompt("b"), prompt("c"), end("c", "cancelled"), say("A")];
  assert.equal(fold(...events).running, "a");
  assert.deepEqual(outline(...events, end("a"), started("b"), say("B"), end("b")), [
    "a started",
    "A",
    "end_turn",
    "b started",
    "B",
    "end_turn",
    "c neverRan",
  ]);
});

test("stopping everything reads the same whichever end is recorded first", () => {
  const ends = [end("a", "cancelled"), end("b", "cancelled")];
  for (const order of [ends, ends.toReversed()]) {
    assert.deepEqual(outline(...start("a"), prompt("b"), ...order), ["a started", "cancelled", "b neverRan"]);
  }
});

test("a lost prompt that is sent again under its id shows both times", () => {
  assert.deepEqual(outline(prompt("a"), end("a", "lost"), ...start("a")), ["a neverRan", "a started"]);
});

test("a gap shows once, with or without the server's notice", () => {
  const notice = { type: "notice", text: "Part of this history is missing: entries 2 to 8." };
  assert.deepEqual(outline({ ...say("b"), seq: 9 }), ["gap", "b"]);
  assert.deepEqual(outline(say("a"), { ...say("b"), seq: 9 }), ["a", "gap", "b"]);
  assert.deepEqual(outline(say("a"), { ...notice, seq: 9 }, say("b")), ["a", "gap", "b"]);
  assert.deepEqual(outline(say("a"), notice, { ...say("b"), seq: 9 }), ["a", "gap", "b"]);
});

test("a prompt whose start may be in a gap is not said never to have run", () => {
  assert.deepEqual(outline(prompt("a"), { ...end("a", "cancelled"), seq: 9 }), ["gap", "a unknown", "cancelled"]);
  assert.deepEqual(outline(prompt("a"), { ...prompt("b"), seq: 9 }, started("b")), ["gap", "a unknown", "b started"]);
  assert.deepEqual(outline({ ...prompt("b"), seq: 9 }, started("a")), ["gap", "notice", "b queued"]);
});

test("a request joins its call, offers the narrowest options, and keeps what was asked", () => {
  const [tool, ...others] = tools(update("tool_call", run("ls")), ask("c"), update("tool_call_update", run("pwd")));
  const [request] = tool?.asks ?? [];
  assert.deepEqual(
    [others, request?.call.command, request?.allow, request?.reject],
    [[], "ls", { id: "allow_once", isLasting: false }, { id: "reject_once", isLasting: false }],
  );
});

test("an option that covers later requests is marked, where the agent offers no other", () => {
  const options = ["allow_always", "reject_always"].map((kind) => ({ kind, optionId: kind }));
  const [tool] = tools({ type: "permissionRequested", permission: { id: "c", toolCall: run("ls"), options } });
  assert.deepEqual([tool?.asks[0]?.allow?.isLasting, tool?.asks[0]?.reject?.isLasting], [true, true]);
});

test("a command's other arguments show, and do not repeat it", () => {
  const called = (rawInput: object) => update("tool_call_update", { toolCallId: "c", rawInput });
  const plain = tools(called({ cwd: "/workspace" }), called({ command: "ls", cwd: "/workspace", description: "d" }));
  assert.deepEqual([plain[0]?.call.input, plain[0]?.call.cwd], ["", ""]);

  const [tool] = tools(called({ command: "ls", cwd: "/etc", timeout: 5 }));
  assert.deepEqual([tool?.call.input, tool?.call.cwd], ['{\n  "timeout": 5\n}', "/etc"]);
});

test("an answer or the end of its turn settles a request, and the end of a queued turn does not", () => {
  const outcome = (...events: object[]) => tools(...start("a"), ask("p"), ...events)[0]?.answers[0]?.outcome;
  assert.equal(outcome(answer("p", true)), "approved");
  assert.equal(outcome(answer("p", false)), "denied");
  assert.equal(outcome(end("a", "lost")), "withdrawn");
  assert.equal(outcome(prompt("b"), end("b", "cancelled")), undefined);
});

test("an edit keeps the diff of the whole file, and a passage alone is known as one", () => {
  const edit = (oldText: string, newText: string) =>
    edited({ rawInput: { oldString: "b" }, content: [diff(oldText, newText)] });

  const whole = tools(edit("a\nb\n", "a\nc\n"), edit("b", "c"))[0]?.call.edits[0];
  assert.deepEqual([whole?.oldText, whole?.scope], ["a\nb\n", "file"]);
  assert.equal(tools(edit("b", "c"))[0]?.call.edits[0]?.scope, "passage");
});

test("a write with no diff shows its content, and counts as a new file only if it was one", () => {
  const write = edited({ rawInput: { filePath: "/workspace/f", content: "new" } });
  const done = (exists: boolean) => edited({ status: "completed", rawOutput: { metadata: { exists } } });
  const expected = { path: "f", oldText: "", newText: "new", added: 1, removed: 0 };

  assert.deepEqual(tools(write, done(false))[0]?.call.edits, [{ ...expected, scope: "file" }]);
  assert.deepEqual(tools(write, done(true))[0]?.call.edits, [{ ...expected, scope: "written" }]);
  assert.equal(tools(edited({ content: [diff("old", "new")] }), write)[0]?.call.edits[0]?.oldText, "old");
});

test("an edit over the limit is named, and not kept", () => {
  const edit = tools(edited({ content: [diff("", "x".repeat(limits.callEditChars + 1))] }))[0]?.call.edits[0];
  assert.deepEqual([edit?.path, edit?.newText, edit?.scope], ["f", "", "tooLarge"]);
});

test("a turn has one plan, from ACP's update or from opencode's tool", () => {
  const steps = (status: string) => [{ content: "Fix", status }];
  const { items } = fold(
    update("plan", { entries: steps("pending") }),
    update("tool_call", { toolCallId: "c", title: "todowrite" }),
    update("tool_call_update", {
      toolCallId: "c",
      status: "completed",
      rawOutput: { metadata: { todos: steps("completed") } },
    }),
  );
  assert.deepEqual(
    items.map((item) => item.type === "plan" && item.steps),
    [[{ text: "Fix", status: "completed" }]],
  );
});

test("a call's id can be used again in a later turn", () => {
  const calls = tools(...start("a"), update("tool_call", run("ls")), end("a"), ...start("b"), ask("c"));
  assert.deepEqual(
    calls.map((tool) => tool.call.status),
    ["unfinished", "pending"],
  );
});

test("the oldest items go, except a request that still waits", () => {
  const notices = Array.from({ length: limits.transcriptItems + 5 }, () => ({ type: "notice", text: "x" }));
  const { items, isTrimmed } = fold(ask("p"), ...notices);
  assert.deepEqual([items.length, isTrimmed, toolsOf(items).length], [limits.transcriptItems, true, 1]);
});

test("the oldest items also go when the edits hold too much", () => {
  const content = [diff("", "x".repeat(limits.callEditChars))];
  const fitting = limits.transcriptEditChars / limits.callEditChars;
  const calls = Array.from({ length: fitting + 1 }, (_, index) => edited({ toolCallId: `c${index}`, content }));
  const { items, isTrimmed } = fold(...calls);
  assert.deepEqual([items.length, isTrimmed], [fitting, true]);
});

test("a message over the limit says that it is cut", () => {
  assert.match(outline(say("x".repeat(limits.textChars)), say("y"), say("z"))[0] ?? "", /x… \[cut\]$/);
});

test("repeated entries and odd shapes do no harm", () => {
  const odd = [{ type: "update", update: 7 }, update("tool_call", { content: [null], title: {} }), { type: "new" }];
  assert.deepEqual(outline(say("a\u202eb"), ...odd, { ...say("again"), seq: 1 }), ["a\ufffdb", "tool"]);
});
