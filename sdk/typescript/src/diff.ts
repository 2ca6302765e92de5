import { buffer } from "node:stream/consumers";
import type { Response } from "./transport.js";

export interface Diff {
  /** What `git apply` takes. It need not be UTF-8. */
  patch: Buffer;
  /** What its reader should know, such as that someone else was at work, or that the archive's copy is behind. */
  notices: string[];
}

/** @internal */
export async function readDiff({ headers, body }: Response): Promise<Diff> {
  // One header comes as a string, and several as an array.
  const warnings = String(headers.warning ?? "").matchAll(/299 - "([^"]*)"/g);
  return { patch: await buffer(body), notices: Array.from(warnings, ([, text = ""]) => text) };
}
