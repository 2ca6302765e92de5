// The bounds of the shared controls. docs/reference/console.md lists them too.

export const limits = {
  /** Older messages are replaced by their number. */
  toasts: 20,
  toastChars: 2000,
  /** How long a message that reports no failure stays. */
  confirmationMs: 6000,
} as const;
