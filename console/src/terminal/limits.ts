// Bounds on terminals. The SDK's Attachment has those on waiting input and output.

export const limits = {
  scrollbackLines: 10_000,
  cols: 1000,
  rows: 500,
  /** Terminals that keep their scrollback while they are not shown. The one that was shown longest ago goes first. */
  keptTerminals: 8,
  /** How long a terminal that is not shown stays attached. */
  lingerMs: 1000,
  /** It also stays for this long after input, which is enough to notice a cut, and then until the cut is over. */
  inputGraceMs: 10_000,
  /** A terminal's title, or a message from its server. */
  labelChars: 256,
  /** Notices of ended sessions that this browser remembers as dismissed. */
  dismissedNotices: 100,
} as const;
