// Every bound on what the page holds or draws. docs/reference/limits.md lists them too.

const KIB = 1024;
const MIB = 1024 * KIB;

export const limits = {
  /** Rows of a list, or cards of a fleet column, that are drawn at once. */
  rows: 200,
  toasts: 3,
  /** A JSON answer, or one history entry. An ACP message can be 16 MiB. */
  jsonBytes: 32 * MIB,
  /** A working agent that has sent nothing for this long counts as stalled. */
  silenceMs: 5 * 60_000,

  scrollbackLines: 10_000,
  /** Output that waits to be drawn. Beyond it the socket closes until the terminal has caught up. */
  outputBacklogBytes: 4 * MIB,
  unacknowledgedInputBytes: 2 * MIB,
  cols: 1000,
  terminalRows: 500,
  /** A terminal's title, a tool call's heading, or a step of a plan. */
  labelChars: 256,

  transcriptItems: 1000,
  /** One message, command or tool output. */
  textChars: 128 * KIB,
  markdownChars: 32 * KIB,
  /** Parts of a tool call, its requests for permission, or steps of a plan. */
  parts: 64,
  diffInputChars: 2 * MIB,
  diffEdits: 2000,
  diffLines: 2000,

  previewBytes: 512 * KIB,
  transferBytes: 256 * MIB,
  castBytes: 32 * MIB,
  /** Playback shortens longer pauses to this. */
  castPauseSeconds: 2,
} as const;
