const KIB = 1024;

export const limits = {
  /** Templates that the form for a new task offers. */
  templates: 200,
  /** A prompt on the task's page, and the start of it that the board's filter searches. */
  shownPromptChars: 64 * KIB,
  searchedPromptChars: 2 * KIB,
  /** The end of the verify log that is shown, and its attempts. The download has the rest. */
  shownLogChars: 512 * KIB,
  logSections: 64,
  /** Pages of history, of about 1 MiB each, that the overview searches for denied requests. */
  denialHistoryPages: 16,
  /** How long the form waits for its new task to be listed, before it opens that page all the same. */
  listedWaitMs: 2000,
  /** How often a change is decided again, if the task changes between the read and the write. */
  writeConflicts: 5,
  /** While a task runs, its records are read again this often. */
  recordsRefreshMs: 5000,
} as const;
