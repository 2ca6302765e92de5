// An edit of the settings that has not been saved, and what it would do to the spec as that is now.

import type { WorkspaceSpec } from "@ptyard/sdk/web";
import { messageOf } from "../../text";
import { isEqual, isObject, valueAt, withValue } from "../json";
import { asksForOwnClaim } from "../spec";
import { FIELDS, type Field } from "./fields";
import { fromText, toText } from "./values";

/** By the field's path: what was typed, and the stored text that it was typed over. Other fields follow the cluster. */
export type Edit = Record<string, { typed: string; base: string }>;

export interface Review {
  /** The spec with every valid change. */
  next: WorkspaceSpec;
  changed: Field[];
  /** Fields to which someone else has given another value since the edit began. */
  conflicts: Field[];
  /** By the field's path. */
  errors: Record<string, string>;
}

/** A draft comes from the browser's storage, where another release may have put it. */
export function parseEdit(draft: string): Edit {
  try {
    const edit: unknown = JSON.parse(draft);
    return isObject(edit) ? (edit as Edit) : {};
  } catch {
    return {};
  }
}

export function storedText(spec: WorkspaceSpec, field: Field): string {
  return toText(field, valueAt(spec, field.path));
}

export function withTyped(edit: Edit, spec: WorkspaceSpec, field: Field, typed: string): Edit {
  const stored = storedText(spec, field);
  if (typed === stored) return without(edit, field);

  // An entry that says what is stored has been overtaken, and typing on from there starts anew.
  const entry = edit[field.path];
  const base = entry && entry.typed !== stored ? entry.base : stored;
  return { ...edit, [field.path]: { typed, base } };
}

export function without(edit: Edit, field: Field): Edit {
  const rest = { ...edit };
  delete rest[field.path];
  return rest;
}

/** Settles a conflict in favour of what was typed. */
export function overriding(edit: Edit, spec: WorkspaceSpec, field: Field): Edit {
  return withTyped(without(edit, field), spec, field, edit[field.path]?.typed ?? "");
}

/** What is left once `saved` has been sent: anything that was typed meanwhile, now over the `stored` spec. */
export function afterSaving(edit: Edit, saved: Edit, stored: WorkspaceSpec): Edit {
  let rest = edit;
  for (const field of FIELDS) {
    const sent = saved[field.path];
    const entry = edit[field.path];
    if (!sent || !entry) continue;

    rest = entry.typed === sent.typed ? without(rest, field) : overriding(rest, stored, field);
  }
  return rest;
}

export function review(spec: WorkspaceSpec, edit: Edit): Review {
  const result: Review = { next: spec, changed: [], conflicts: [], errors: {} };

  for (const field of FIELDS) {
    const entry = edit[field.path];
    const stored = storedText(spec, field);
    if (!entry || entry.typed === stored) continue;

    try {
      const value = fromText(field, entry.typed);
      // An empty list and no list read the same, and only the second is ever written.
      if (isEqual(value, valueAt(spec, field.path)) || toText(field, value) === stored) continue;
      result.next = withValue(result.next, field.path, value);
    } catch (error) {
      result.errors[field.path] = messageOf(error);
    }

    result.changed.push(field);
    if (entry.base !== stored) result.conflicts.push(field);
  }

  checkCombinations(result);
  return result;
}

/** The API server refuses these too, but in the words of its schema. */
function checkCombinations(result: Review) {
  const { storage = {}, dotfiles } = result.next;

  const forms = [storage.existingClaim !== undefined, storage.ephemeral === true, asksForOwnClaim(storage)];
  if (forms.filter(Boolean).length > 1) {
    const culprit = result.changed.findLast((field) => field.path.startsWith("storage."));
    const message = "Choose one form of storage, and clear the others: size and deletion, a claim, or no volume.";
    if (culprit) result.errors[culprit.path] ??= message;
  }

  if (dotfiles && !dotfiles.git) {
    if (dotfiles.secretRef) {
      result.errors["dotfiles.git"] = "Give an address, or clear the Secret too.";
    } else {
      // Only the `ref` is left, which has no field.
      result.next = withValue(result.next, "dotfiles", undefined);
    }
  }
}

/** Without the entries that the spec has caught up with, as when the answer to a save was lost. */
export function pending(edit: Edit, spec: WorkspaceSpec): Edit {
  const done = FIELDS.filter((field) => edit[field.path]?.typed === storedText(spec, field));
  return done.reduce(without, edit);
}
