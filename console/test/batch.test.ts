import assert from "node:assert/strict";
import { test } from "node:test";
import { describeFailure, planBatches } from "../src/review/batch";
import type { PlacedComment } from "../src/review/comment";

function comment(id: string, line: number, text = `About ${id}.`): PlacedComment {
  const lines = [{ kind: "added", text: "x", cutChars: 0, newNumber: line }];
  return { id, text, root: "workspace", anchor: { path: "a.ts", lines }, isOutdated: false } as PlacedComment;
}

const refused = planBatches(undefined, [comment("a", 1)], "")[0]!;
const inDoubt = { ...refused, isInDoubt: true };

test("comments go again as the same prompt, though their lines have moved", () => {
  assert.deepEqual(planBatches(inDoubt, [comment("a", 7)], ""), [inDoubt]);
});

test("what was written after a send in doubt follows it, and does not repeat it", () => {
  const [first, second] = planBatches(inDoubt, [comment("a", 1), comment("b", 2)], "A note.");
  assert.equal(first, inDoubt);
  assert.match(second!.prompt, /A note.*About b/s);
  assert.doesNotMatch(second!.prompt, /About a/);

  assert.equal(planBatches(refused, [comment("a", 1), comment("b", 2)], "").length, 1);
});

test("a comment that was changed or deleted is not sent as it was", () => {
  const [batch, ...others] = planBatches(inDoubt, [comment("a", 1, "Changed.")], "");
  assert.deepEqual([batch?.id === inDoubt.id, batch?.comments, others], [false, [{ id: "a", text: "Changed." }], []]);
});

test("a send is called refused only if it was, and its doubt lasts as long as its comments", () => {
  assert.match(describeFailure(refused, [comment("a", 1)], "", "no")!, /was refused/);
  assert.match(describeFailure(inDoubt, [comment("a", 1)], "", undefined)!, /may have arrived.*only once/);
  assert.match(describeFailure(inDoubt, [comment("a", 1, "Changed.")], "", "cut")!, /may have arrived.*changed them/);
  assert.equal(describeFailure(inDoubt, [comment("b", 1)], "", "cut"), undefined);
});
