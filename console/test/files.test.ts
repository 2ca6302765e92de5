import assert from "node:assert/strict";
import { test } from "node:test";
import { conflictOf, type Contents, decode, holds } from "../src/files/contents";
import { isWithin, linkTarget, nameProblem, sdkPath, shown } from "../src/files/paths";
import { describeFormat, difference, fromEditor, indentOf, toEditor } from "../src/files/text-format";

test("every short text comes back exactly, and every edit of it reads back as typed", () => {
  let texts = [""];
  for (let length = 0; length < 4; length++) {
    texts = ["", ...texts.flatMap((text) => ["a", "\n", "\r", "\r\n"].map((piece) => text + piece))];
  }

  for (const exact of texts.flatMap((text) => [text, `\ufeff${text}`])) {
    const text = toEditor(exact);
    assert.equal(fromEditor(text, exact), exact);
    for (let at = 0; at <= text.length; at++) {
      for (const insert of ["", "\n", "b"]) {
        const edited = text.slice(0, at) + insert + text.slice(at + 1);
        assert.equal(toEditor(fromEditor(edited, exact)), edited, JSON.stringify({ exact, edited }));
      }
    }
  }
});

test("an edit leaves the other lines' ends alone", () => {
  const mixed = "a\r\nb\nc\r\nd";
  for (const [original, edited, saved] of [
    ["a\r\nb\r\n", "a\nnew\nb\n", "a\r\nnew\r\nb\r\n"],
    ["\ufeffa", "a\nb", "\ufeffa\nb"],
    [mixed, "a\nB\nc\nd", "a\r\nB\nc\r\nd"],
    [mixed, "A\nb\nC\nd", "A\r\nb\nC\r\nd"],
    [mixed, "a\nb\nnew\nc\nd", "a\r\nb\nnew\nc\r\nd"],
    [mixed, "b\nc\nd\n", "b\nc\r\nd\r\n"],
  ] as const) {
    assert.equal(fromEditor(edited, original), saved);
  }
});

test("mixed line ends outlast an edit that is too large to diff", () => {
  const pasted = "x\n".repeat(3000);
  assert.equal(fromEditor(`a\nb\n${pasted}c\n`, "a\r\nb\nc\r\n"), `a\r\nb\n${pasted}c\r\n`);
});

test("a file's format and indentation are recognised", () => {
  assert.equal(describeFormat("\ufeffa\r\n"), "UTF-8 with BOM · CRLF");
  assert.equal(describeFormat("a\r\nb\n"), "UTF-8 · Mixed line ends");
  assert.deepEqual(["a\n\tb", "/*\n * a\n    b", "a"].map(indentOf), ["\t", "    ", "  "]);
});

test("a difference covers only what changed", () => {
  assert.deepEqual(difference("one two", "one 2 two"), { from: 4, to: 4, insert: "2 " });
  assert.deepEqual(difference("aaa", "aa"), { from: 2, to: 3, insert: "" });
  assert.equal(difference("same", "same"), undefined);
});

const file = (data: number[] | string, rest = {}) =>
  decode({ data: Buffer.from(data as string), etag: "1", mode: "0644", truncated: false, ...rest });
const whyReadOnly = (contents: Contents) => (contents.kind === "text" ? (contents.readOnly ?? "") : contents.kind);

test("only whole, writable UTF-8 can be edited", () => {
  assert.deepEqual(file("\ufeffé\ufffd"), { kind: "text", etag: "1", exact: "\ufeffé\ufffd" });
  assert.equal(whyReadOnly(file([97, 0])), "binary");
  assert.match(whyReadOnly(file([97, 0xe9])), /not UTF-8/);
  assert.match(whyReadOnly(file([97, 0xc3], { truncated: true })), /too large/);
  assert.match(whyReadOnly(file("a", { mode: "0444" })), /read-only/);
});

test("a conflict is a change of text, and not of the etag alone", () => {
  const edit = { base: "a\r\n", text: "b\n" };
  assert.equal(conflictOf(edit, file("a\r\n", { etag: "2" })), undefined);
  assert.equal(conflictOf(edit, file("a\n")), "changed");
  assert.equal(conflictOf(edit, file("a\r\n", { truncated: true })), "changed");
  assert.equal(conflictOf(edit, { kind: "missing" }), "deleted");
  assert.deepEqual([holds(file("b\r\n"), edit), holds(file("a\r\n"), edit)], [true, false]);
});

test("a path stays in /workspace", () => {
  assert.deepEqual(["", "~", "a b/%2e%2e"].map(sdkPath), ["/workspace/", "/workspace/~", "/workspace/a b/%2e%2e"]);
  for (const path of ["..", "a/../b", "./a", "/a", "a/"]) assert.throws(() => sdkPath(path), path);
  assert.deepEqual([isWithin("a/b", "a"), isWithin("ab", "a")], [true, false]);
});

test("a link's target is found inside /workspace only", () => {
  const targets = ["c", "../c", "/workspace/c/", "../../etc", "/etc"];
  assert.deepEqual(
    targets.map((target) => linkTarget("a/b", target)),
    ["a/c", "c", "c", undefined, undefined],
  );
});

test("odd names are allowed and visible, and impossible ones are refused", () => {
  for (const name of [" a ", "100%#?", "日本", "..."]) assert.equal(nameProblem(name), undefined, name);
  for (const name of ["", " ", "a/b", "..", "é".repeat(128)]) assert.ok(nameProblem(name), name);
  assert.equal(shown("a\r\nb\u202e"), "a\ufffd↵b\ufffd");
});
