// Reading the records that the archive answers when there is no pod. See "Reading with no pod" in docs/reference/api.md.
import type { CallOptions } from "./call-options.js";
import { readJson, readText, type Response } from "./transport.js";

/** How far the archive's copy can be trusted. */
export interface Archived {
  /** Whether it has everything up to the pod's end. */
  isComplete: boolean;
  /** If not, why the workspace may have done more than the copy shows. */
  warning?: string;
}

export interface MaybeArchived {
  /** Absent where a pod answered. */
  archived?: Archived;
}

export interface RecordOptions extends CallOptions {
  /** Read the archive's copy even while a pod runs. */
  archived?: boolean;
}

export interface TextRecord extends MaybeArchived {
  text: string;
}

/** One header comes as a string, and several as an array or with commas between them. @internal */
export function warningsOf({ headers }: Response): string[] {
  const warnings = String(headers.warning ?? "").matchAll(/299 - "([^"]*)"/g);
  return Array.from(warnings, ([, text = ""]) => text);
}

/** A word from a later release counts as behind. @internal */
export function sourceOf(response: Response): MaybeArchived {
  const state = response.headers["x-ptyard-archived"];
  if (state === undefined) return {};
  if (state === "complete") return { archived: { isComplete: true } };

  const warning = warningsOf(response).at(-1) ?? "the archive's copy may be behind";
  return { archived: { isComplete: false, warning } };
}

/** @internal */
export async function readJsonRecord<T>(response: Response): Promise<T & MaybeArchived> {
  return { ...(await readJson<T>(response)), ...sourceOf(response) };
}

/** @internal */
export async function readTextRecord(response: Response): Promise<TextRecord> {
  return { text: await readText(response), ...sourceOf(response) };
}
