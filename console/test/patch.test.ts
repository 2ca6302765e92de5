import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { compare, countChanges } from "../src/review/compare";
import { limits } from "../src/review/limits";
import { type FileDiff, type Patch, readPatch } from "../src/review/patch";
import { fileNotes, toRows } from "../src/review/rows";
import { changedWords, toSegments, visible } from "../src/review/segments";
import { toTreeRows } from "../src/review/tree";

/** What the real git writes, with the sidecar's options, for the change that the second script makes. */
function gitPatch(before: string, after: string): Patch {
  const cwd = mkdtempSync(join(tmpdir(), "patch-"));
  const script = `git init -q; ${before}; git add -A; old=$(git write-tree)
    ${after}; git add -A; git diff-tree -r --find-renames --patch --binary --full-index $old $(git write-tree)`;
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

  try {
    return readPatch(execFileSync("sh", ["-ec", script], { cwd, env, maxBuffer: Infinity }));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

const fromText = (text: string) => readPatch(new TextEncoder().encode(text));
const linesOf = (file?: Pick<FileDiff, "hunks">) => file?.hunks.flatMap((hunk) => hunk.lines) ?? [];
const newFile = (name: string, body = "@@ -0,0 +1 @@\n+x\n") =>
  `diff --git a/${name} b/${name}\nnew file mode 100644\n--- /dev/null\n+++ b/${name}\n${body}`;

test("a change that has no lines is said in words", () => {
  const { files } = gitPatch(
    "seq 20 >old; echo run >script; : >was-empty; echo text >turned",
    String.raw`mv old new; chmod +x script; rm was-empty turned; ln -s new turned; printf '\0\1' >image`,
  );

  assert.deepEqual(
    files.map((file) => [file.path, file.status, fileNotes(file)]),
    [
      ["image", "added", ["Binary content is not shown."]],
      ["new", "renamed", ["Renamed from old"]],
      ["script", "modified", ["Changed from a plain file to an executable file."]],
      ["turned", "modified", ["Changed from a plain file to a symbolic link."]],
      ["was-empty", "deleted", ["The file was empty."]],
    ],
  );
  assert.deepEqual(
    linesOf(files[3]).map((line) => line.text),
    ["text", "new"],
  );
  assert.deepEqual(gitPatch(":", ": >empty").files.map(fileNotes), [["The file is empty."]]);
});

test("every kind of name is read as it is", () => {
  const names = [
    "a b/c b/d",
    'quo"te',
    "back\\\\slash",
    "ends in a space ",
    "new\nline",
    "tab\t",
    "größe/日本語",
    "\u202etxt",
  ];
  const script = names.map((name) => `echo x >'${name}'`).join("; ");
  const { files } = gitPatch("mkdir -p 'a b/c b' größe", script);

  assert.deepEqual(files.map((file) => file.path).sort(), names.sort());
});

test("line ends are told apart", () => {
  const { files } = gitPatch(
    String.raw`printf 'a\n' >converted; printf 'a\r\nb\r\n' >dos; printf 'a\n' >unended`,
    String.raw`printf 'a\r\n' >converted; printf 'a\r\nc' >dos; printf a >unended`,
  );
  const [converted, dos, unended] = files.map((file) => linesOf(file).map((line) => [line.text, line.lacksNewline]));

  assert.deepEqual(
    files.map((file) => file.isCrlf),
    [false, true, false],
  );
  assert.deepEqual(converted?.flat(), ["a", false, "a\r", false]);
  assert.deepEqual(dos?.flat(), ["a", false, "b", false, "c", true]);
  assert.deepEqual(unended?.flat(), ["a", false, "a", true]);
});

test("content that looks like a patch stays content", () => {
  const { files } = gitPatch(
    String.raw`printf -- '-- a/x\n' >f`,
    String.raw`printf '++ b/x\ndiff --git a/x b/x\nz\rdiff --git a/y b/y\nGIT binary patch\n' >f`,
  );

  assert.deepEqual(
    files.map(({ path, added, removed, isBinary }) => [path, added, removed, isBinary]),
    [["f", 4, 1, false]],
  );
});

test("lines have their numbers, and gaps their size", () => {
  const { files } = gitPatch("seq 30 >f", "{ seq 9; seq 11 24; echo new; seq 25 30; } >f");
  const rows = toRows(files, new Set());
  const changed = linesOf(files[0]).filter((line) => line.kind !== "context");

  assert.deepEqual(
    changed.flatMap((line) => [line.oldNumber, line.newNumber]),
    [10, undefined, undefined, 24],
  );
  assert.deepEqual(
    rows.flatMap((row) => (row.type === "note" ? row.text : [])),
    ["⋯ 6 unchanged lines", "⋯ 8 unchanged lines"],
  );
  assert.equal(toRows(files, new Set(["f"])).length, 1);
});

test("bytes that are not UTF-8 are reported, and names that read the same keep their own rows", () => {
  const patch = gitPatch(":", String.raw`printf '\351\n' >f`);
  assert.match(patch.notices.join(), /not UTF-8/);

  const keys = toRows(fromText(newFile("\ufffd") + newFile("\ufffd")).files, new Set()).map((row) => row.key);
  assert.equal(new Set(keys).size, 4);
});

test("whatever exceeds a limit is counted", () => {
  const length = limits.lines + 5;
  const long = fromText(newFile("a", `@@ -0,0 +1,${length} @@\n${"+x\n".repeat(length)}`) + newFile("b"));
  assert.deepEqual([long.added, ...long.files.map((file) => file.omittedLines)], [length + 1, 5, 1]);
  assert.match(long.notices.join(), /last 6 lines/);

  const many = fromText(Array.from({ length: limits.files + 2 }, (_, index) => newFile(`f${index}`)).join(""));
  assert.match(many.notices.join(), /last 2 files/);

  const wide = fromText(newFile("a", `@@ -0,0 +1 @@\n+${"x".repeat(limits.lineChars + 7)}\n`));
  assert.equal(linesOf(wide.files[0])[0]?.cutChars, 7);
});

test("a damaged file says so and spares the others, and what is no patch is refused", () => {
  const { files } = fromText(newFile("cut", "@@ -0,0 +1,3 @@\n+x\n") + newFile("whole"));

  assert.match(fileNotes(files[0]!).join(), /cannot be read/);
  assert.equal(files[1]?.added, 1);
  assert.throws(() => fromText("<html>"), /not a git patch/);
  assert.deepEqual(fromText("").files, []);
});

test("the tree joins lone folders, adds up their counts and hides what is closed", () => {
  const { files } = fromText(["a/b/c/one", "a/b/two", "top"].map((name) => newFile(name)).join(""));
  const outline = (closed: string[]) =>
    toTreeRows(files, new Set(closed)).map(({ depth, name, added }) => `${depth} ${name} +${added}`);

  assert.deepEqual(outline([]), ["0 a/b +2", "1 c +1", "2 one +1", "1 two +1", "0 top +1"]);
  assert.deepEqual(outline(["a/b/"]), ["0 a/b +2", "0 top +1"]);
});

test("changed words are marked only between lines that resemble each other", () => {
  const lines = linesOf(compare("let a = 1;\nfoo\n", "let b = 1;\nbar\nmore\n"));
  const marked = lines.map((line) => changedWords(line).map(({ from, to }) => line.text.slice(from, to)));

  assert.deepEqual(marked, [["a"], [], ["b"], [], []]);
});

test("invisible characters are named, and a token never splits a character", () => {
  const segments = toSegments("\ta\u202e\u200b\u{e0041}😀\r", [{ from: 0, to: 7, className: "x" }], []);

  assert.deepEqual(
    segments.map((segment) => segment.text),
    ["\ta", "U+202E", "U+200B", "U+E0041", "😀", "CR"],
  );
  assert.equal(visible("a\nb\u001b"), "a‹U+000A›b‹U+001B›");
});

test("a tool call's diff is bounded, and its counts are not", () => {
  const text = "x\n".repeat(limits.toolLines + 3);
  assert.equal(compare(undefined, text).omittedLines, 3);
  assert.deepEqual(countChanges(null, text), { added: limits.toolLines + 3, removed: 0 });

  assert.ok(compare("", `${"x".repeat(1000)}\n`.repeat(200)).omittedLines > 0);
  assert.ok(linesOf(compare("old", "new")).every((line) => !line.lacksNewline));
  assert.ok(linesOf(compare("same\n", "same")).at(-1)?.lacksNewline);
});
