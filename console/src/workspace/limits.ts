// Every bound on what the workspace pages hold, draw or ask for.

export const limits = {
  /** A workspace's terminals, or its conversations, that its row in the list names. */
  chips: 4,
  /** Listening ports that are drawn. */
  ports: 200,
  /** Claims that are read, in pages of `claimPage`. */
  claims: 2000,
  claimPage: 500,
  /** Variables and repositories that the settings let a person add. The API takes no more repositories. */
  variables: 200,
  sources: 16,
  /** One field of the settings. The API takes no longer setup script. */
  fieldChars: 32_000,
  /** Tries to save while the operator keeps writing the status. */
  saveTries: 5,

  portsPollMs: 2000,
  claimsPollMs: 5000,
  templatesPollMs: 10_000,
  /** A dialog waits this long for the template, and then says that it could not be read. */
  templateWaitMs: 5000,
} as const;
