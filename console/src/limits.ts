// The bounds that several pages share. Each folder's own are in its limits.ts, and docs/reference/console.md lists all.

export const limits = {
  /** Rows of a list, or cards of a fleet column, that are drawn at once. */
  rows: 200,
  /** An error's message on a card. */
  labelChars: 256,
  /** A working agent that has sent nothing for this long counts as stalled. */
  silenceMs: 5 * 60_000,
} as const;
