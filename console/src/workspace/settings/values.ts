// A field's value as the text that is edited, and back. The text of a list is the JSON of its rows, finished or not.

import type { WorkspaceSpec } from "@ptyard/sdk/web";
import type { Field } from "./fields";

export type Variable = NonNullable<WorkspaceSpec["env"]>[number];
export type Source = NonNullable<WorkspaceSpec["sources"]>[number];

export function rowsOf<T>(text: string): T[] {
  return text ? (JSON.parse(text) as T[]) : [];
}

export function toText(field: Field, value: unknown): string {
  if (value === undefined) return "";
  if (typeof value === "string") return value;
  if (Array.isArray(value) && value.length === 0) return "";
  return JSON.stringify(value, undefined, field.control === "json" ? 2 : undefined);
}

/** Blank text gives `undefined`, so that the template's value applies. It throws what is wrong with the text. */
export function fromText(field: Field, text: string): unknown {
  if (text.trim() === "") return undefined;

  switch (field.control) {
    case "script":
      return text;
    case "variables":
      return unlessEmpty(parseVariables(rowsOf(text)));
    case "sources":
      return unlessEmpty(parseSources(rowsOf(text)));
    default:
      return field.parse ? field.parse(text.trim()) : text.trim();
  }
}

const unlessEmpty = (list: unknown[]) => (list.length > 0 ? list : undefined);

function parseVariables(rows: Variable[]): Variable[] {
  const filled = rows.filter((row) => row.name.trim() || row.value || row.valueFrom);
  const variables = filled.map((row) => ({ ...row, name: row.name.trim() }));

  const seen = new Set<string>();
  for (const { name } of variables) {
    if (!name) throw new Error("Each variable needs a name.");
    if (name.includes("=")) throw new Error(`The name ${name} cannot have an = in it.`);
    if (seen.has(name)) throw new Error(`${name} is there twice.`);
    seen.add(name);
  }
  return variables;
}

function parseSources(rows: Source[]): Source[] {
  const sources: Source[] = [];
  for (const row of rows) {
    const git = row.git.trim();
    const ref = row.ref?.trim() || undefined;
    const path = row.path?.trim() || undefined;
    const secret = row.secretRef?.name.trim();

    if (git) {
      sources.push({ git, ref, path, secretRef: secret ? { name: secret } : undefined });
    } else if (ref || path || secret) {
      throw new Error("Each repository needs an address.");
    }
  }
  return sources;
}

/** Where a variable that is not plain text gets its value. */
export function originOf({ valueFrom }: Variable): string | undefined {
  if (!valueFrom) return undefined;

  const { secretKeyRef, configMapKeyRef } = valueFrom;
  if (secretKeyRef) return `${secretKeyRef.key} of the Secret ${secretKeyRef.name}`;
  if (configMapKeyRef) return `${configMapKeyRef.key} of the ConfigMap ${configMapKeyRef.name}`;
  return "a value of the pod's";
}

/** A value as a person reads it, outside its control. */
export function describe(field: Field, value: unknown): string {
  const text = toText(field, value);

  if (field.control === "variables") {
    const variables = rowsOf<Variable>(text);
    return variables.map((it) => `${it.name}=${originOf(it) ?? it.value ?? ""}`).join("\n");
  }
  if (field.control === "sources") {
    const parts = (it: Source) => [
      it.git,
      it.ref,
      it.path && `in ${it.path}`,
      it.secretRef && `Secret ${it.secretRef.name}`,
    ];
    const sources = rowsOf<Source>(text);
    return sources.map((it) => parts(it).filter(Boolean).join(" · ")).join("\n");
  }
  return field.options?.[text] ?? text;
}
