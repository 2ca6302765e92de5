// Reads what an agent sent. That can be any JSON, so nothing here assumes a shape, and all that it keeps is bounded.

import { cut, harmless } from "../text";
import { limits } from "./limits";

export type Fields = Record<string, unknown>;

export const fields = (value: unknown): Fields => (typeof value === "object" && value ? (value as Fields) : {});
export const list = (value: unknown): Fields[] =>
  Array.isArray(value) ? value.slice(0, limits.parts).map(fields) : [];
export const raw = (value: unknown): string => (typeof value === "string" ? value : "");
export const text = (value: unknown): string => harmless(cut(raw(value), limits.textChars));
export const label = (value: unknown): string => harmless(cut(raw(value), limits.labelChars));

/** A path as it reads within the workspace. */
export const relative = (path: unknown): string => label(path).replace(/^\/workspace\//, "");

/** How many elements `list` leaves out. */
export const surplus = (value: unknown): number =>
  Array.isArray(value) ? Math.max(0, value.length - limits.parts) : 0;

/** A content block's text, or a note of what else it is. */
export function blockText(value: unknown): string {
  const block = fields(value);
  if (typeof block.text === "string" || !block.type) return text(block.text);
  return `[${label(block.type)} ${label(block.uri ?? fields(block.resource).uri ?? block.mimeType)}]`;
}
