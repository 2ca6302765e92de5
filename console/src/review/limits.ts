// Every bound on what the diff viewer holds or draws.

const KIB = 1024;
const MIB = 1024 * KIB;

export const limits = {
  /** Of one patch. Later files are counted, and later lines too. */
  files: 5000,
  lines: 100_000,
  lineChars: 2000,
  /** One side of a hunk. A larger one has no colours. */
  highlightChars: MIB,
  /** A pair of lines that differs in more words has none marked. */
  wordEdits: 40,

  /** Both texts of a tool call. Beyond either limit, every line shows as replaced. */
  compareChars: 2 * MIB,
  compareEdits: 2000,
  /** A tool call's diff has no virtual list. */
  toolLines: 2000,
  toolChars: 128 * KIB,

  comments: 100,
  commentLines: 50,
  /** Of each line that a comment quotes. */
  quoteChars: 200,
  /** Named in the dialog of an undo. */
  undoFiles: 100,
  /** How often a running workspace is asked for its turns, since someone else's undo changes no resource. */
  refreshMs: 10_000,
  /** For loading one diff, which can be large. */
  diffTimeoutMs: 60_000,
} as const;
