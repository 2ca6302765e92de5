// Every bound on what the conversation view holds or draws.

const KIB = 1024;
const MIB = 1024 * KIB;

export const limits = {
  /** Prompts, messages, tool calls and notices. Beyond it the oldest go. */
  transcriptItems: 1000,
  /** The files' text in all of a transcript's edits. Beyond it the oldest items go. */
  transcriptEditChars: 32 * MIB,
  /** The files' text in one call's edits. A file that does not fit is named, but not compared. */
  callEditChars: 2 * MIB,
  /** One message, command or tool output. */
  textChars: 128 * KIB,
  /** A longer message shows as plain text. */
  markdownChars: 32 * KIB,
  /** A tool call's heading, or a step of a plan. */
  labelChars: 256,
  /** Parts of a tool call, its requests for permission, or steps of a plan. */
  parts: 64,

  /** Commands of the live log. Beyond it the oldest that has ended goes. */
  commands: 200,
  /** The end of one command's live output. */
  commandOutputChars: 64 * KIB,
  /** Between reads of the log, while a command may run. */
  commandsPollMs: 500,

  /** Prompts that were sent and are not known to have arrived. */
  outgoingPrompts: 20,

  /** How long a new request for permission is on the page before it can be answered. */
  armingMs: 500,
  /** Requests whose order and answers the page remembers. */
  rememberedRequests: 64,
} as const;
