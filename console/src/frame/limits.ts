// The bounds of the frame around the pages. docs/reference/console.md lists them too.

export const limits = {
  sidebarWorkspaces: 50,
  /** Drawn at once in the picker. Typing narrows them. */
  namespaces: 50,
  signInErrorChars: 500,
} as const;
