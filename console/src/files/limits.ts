const MIB = 1024 * 1024;

export const limits = {
  /** Entries on one page of a folder. */
  pageEntries: 200,
  /** Pages whose predecessor is remembered, for the Previous button. */
  rememberedPages: 1000,
  /** The largest file that can be edited. Of a larger one, this much is shown. */
  editBytes: MIB,
  /** Lines added and removed that are matched up one by one, to keep mixed line ends. */
  lineEdits: 2000,
  /** Editors whose cursor and undo history are kept while something else is shown. */
  rememberedEditors: 8,
  /** Links followed to find the folder that holds an open file. */
  linkHops: 8,
  /** Entries counted for the question before a folder is deleted. */
  countedEntries: 10_000,
  /** Names that this question spells out. */
  namedEntries: 5,

  /** One download or upload. */
  transferBytes: 256 * MIB,
  /** A browser has six connections to a host, and the rest of the page needs some. */
  parallelUploads: 2,
  /** Uploads in the tray. */
  uploads: 500,

  /** A read or a small change. */
  callMs: 60_000,
  /** A save, which may have to wake the workspace. */
  saveMs: 180_000,
  /** The least time between two loads that changes cause. */
  refreshMs: 500,
  /** Changes are not followed after this long with no key, click or movement of the pointer. */
  awayMs: 10 * 60_000,
} as const;
