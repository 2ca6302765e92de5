import assert from "node:assert/strict";
import { test } from "node:test";
import { anchorAt, describeLines } from "../src/review/anchor";
import { type Comment, type DiffFiles, parseComments, placeComment } from "../src/review/comment";
import { compare } from "../src/review/compare";
import { limits } from "../src/review/limits";
import type { FileDiff } from "../src/review/patch";
import { writePrompt } from "../src/review/prompt";
import { type LineRow, toRows } from "../src/review/rows";
import { extendPlace, placeOf } from "../src/review/selection";

/** A diff of one file. Spaces stand for line ends. */
function diffOf(before: string, after: string, fields: Partial<FileDiff> = {}): DiffFiles {
  const body = compare(before.replaceAll(" ", "\n"), after.replaceAll(" ", "\n"));
  const file: FileDiff = { path: "f", status: "modified", isBinary: false, added: 0, removed: 0, ...body, ...fields };
  return { root: "workspace", files: [file] };
}

function commentOn({ root, files }: DiffFiles, first: number, last = first, text = "Why?"): Comment {
  const file = files[0]!;
  return { id: "1", root, text, anchor: anchorAt({ file, hunk: file.hunks[0]!, first, last }) };
}

function whereIs(comment: Comment, diff: DiffFiles): string {
  const { isOutdated, anchor } = placeComment(comment, diff);
  return isOutdated ? "outdated" : `${anchor.path} ${describeLines(anchor.lines)}`;
}

test("a comment follows its line, and is outdated once that is gone", () => {
  const comment = commentOn(diffOf("", "a b c "), 1);

  assert.equal(whereIs(comment, diffOf("", "a b c ")), "f line 2");
  assert.equal(whereIs(comment, diffOf("", "x y b z ")), "f line 3");
  assert.equal(whereIs(comment, diffOf("", "b ", { path: "g", oldPath: "f" })), "g line 1");
  assert.equal(whereIs(comment, diffOf("", "a B c ")), "outdated");
  assert.equal(whereIs(comment, diffOf("b ", "")), "outdated");
  assert.equal(whereIs(comment, diffOf("", "a b c ", { path: "other" })), "outdated");
  assert.equal(placeComment(comment, undefined).isOutdated, false);
});

test("a comment never moves to another line that reads the same", () => {
  const comment = commentOn(diffOf("", "a } b } c "), 3);

  assert.equal(whereIs(comment, diffOf("", "x x a } b } c ")), "f line 6");
  assert.equal(whereIs(comment, diffOf("", "a } B } c ")), "f line 4");
  assert.equal(whereIs(comment, diffOf("", "a } c ")), "outdated");
  assert.equal(whereIs(commentOn(diffOf("", "x x x x x "), 2), diffOf("", "x x x x x ")), "f line 3");
});

test("a range is found only as a whole", () => {
  const comment = commentOn(diffOf("", "a b c d "), 1, 2);

  assert.equal(whereIs(comment, diffOf("", "x a b c ")), "f lines 3-4");
  assert.equal(whereIs(comment, diffOf("", "a b x c d ")), "outdated");
});

test("the prompt has the note, and each comment with its path, current numbers and lines", () => {
  const diff = diffOf("a old c ", "a new c ");
  const comments = [
    placeComment(commentOn(diff, 2, 3, " Rename it.\nAnd test it. "), diffOf("a old c ", "top a new c ")),
    placeComment({ ...commentOn(diff, 1), turn: 2 }, undefined),
    placeComment(commentOn(diff, 0, 0, "  "), diff),
  ];

  assert.equal(
    writePrompt(comments, "Nearly there.\n"),
    [
      "Nearly there.",
      "Please address these review comments on your changes.",
      "### /workspace/f, removed line 2, as of turn 2",
      "```diff\n-old\n```",
      "Why?",
      "### /workspace/f, lines 3-4",
      "```diff\n+new\n c\n```",
      "Rename it.\nAnd test it.",
    ].join("\n\n"),
  );
  assert.equal(writePrompt([], "Only a note."), "Only a note.");
});

test("neither a file's name nor its text can leave the quotation", () => {
  const diff: DiffFiles = { ...diffOf("", `\`\`\`\` \r${"x".repeat(300)} `, { path: "a\nb" }), root: "repository" };
  const prompt = writePrompt([placeComment(commentOn(diff, 0, 1), diffOf("", "gone "))], "");

  assert.match(prompt, /start at the repository's root/);
  assert.match(prompt, /### a‹U\+000A›b, lines 1-2, as of an earlier version\n/);
  assert.match(prompt, /\n`{5}diff\n\+`{4}\n\+‹CR›x{199} \[…\]\n`{5}\n/);
});

test("a selection runs either way, within one hunk and the limit", () => {
  const rows = toRows(diffOf("", "x ".repeat(200)).files, new Set());
  const start = placeOf(rows[100] as LineRow);
  const span = (index: number) => {
    const place = extendPlace(start, rows[index]);
    return place && [place.first, place.last];
  };

  assert.deepEqual(span(102), [99, 101]);
  assert.deepEqual(span(98), [97, 99]);
  assert.notEqual(span(99 + limits.commentLines), undefined);
  assert.equal(span(100 + limits.commentLines), undefined);
  assert.equal(span(0), undefined);
  assert.equal(extendPlace(start, toRows(diffOf("", "y ").files, new Set())[1]), undefined);
});

test("what is no comment in the browser's storage is passed over", () => {
  const comment = commentOn(diffOf("", "a "), 0);

  assert.deepEqual(["", "{", "7"].flatMap(parseComments), []);
  assert.equal(parseComments(JSON.stringify([null, { id: "2", text: "" }, comment])).length, 1);
});
