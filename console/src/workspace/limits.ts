// Every bound on what the workspace pages hold, draw or ask for.

export const limits = {
  /** A workspace's terminals, or its conversations, that its row in the list names. */
  chips: 4,
  /** Files with unsaved edits that the delete dialog names. The rest are counted. */
  namedEdits: 5,
  /** Listening ports that are drawn. */
  ports: 200,
  /** Variables and repositories that the settings let a person add. The API takes no more repositories. */
  variables: 200,
  sources: 16,
  /** Tries to save while the operator keeps writing the status. */
  saveTries: 5,

  portsPollMs: 2000,
  /** The setup log of a failed clone is read this often, for its cause. */
  diagnosisPollMs: 3000,
  claimsPollMs: 5000,
  templatesPollMs: 10_000,
  /** A dialog waits this long for the templates and the claim, and then says what is unknown. */
  dialogWaitMs: 5000,
} as const;
