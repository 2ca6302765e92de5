// Comparing and changing JSON values, such as specs.

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The order of an object's keys does not count, and neither does a key whose value is undefined. */
export function isEqual(a: unknown, b: unknown): boolean {
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => isEqual(item, b[index]));
  }
  if (isObject(a) && isObject(b)) {
    return Object.keys({ ...a, ...b }).every((key) => isEqual(a[key], b[key]));
  }
  return a === b;
}

export function hasNull(value: unknown): boolean {
  return value === null || (typeof value === "object" && Object.values(value).some(hasNull));
}

export function valueAt(root: unknown, path: string): unknown {
  let value = root;
  for (const key of path.split(".")) {
    value = isObject(value) ? value[key] : undefined;
  }
  return value;
}

/** A copy with a value set, or with `undefined` removed. An object that this leaves empty is removed too. */
export function withValue<T extends object>(root: T, path: string, value: unknown): T {
  const [key = "", ...rest] = path.split(".");
  const copy = { ...root } as JsonObject;

  let next = value;
  if (rest.length > 0) {
    const child = copy[key];
    next = withValue(isObject(child) ? child : {}, rest.join("."), value);
    if (isEqual(next, {})) next = undefined;
  }

  if (next === undefined) {
    delete copy[key];
  } else {
    copy[key] = next;
  }
  return copy as T;
}

/** The JSON merge patch (RFC 7386) that turns one object into the other. */
export function mergePatch(before: object, after: object): JsonObject {
  const patch: JsonObject = {};
  for (const key of Object.keys({ ...before, ...after })) {
    const from = (before as JsonObject)[key];
    const to = (after as JsonObject)[key];
    if (isEqual(from, to)) continue;

    patch[key] = isObject(from) && isObject(to) ? mergePatch(from, to) : (to ?? null);
  }
  return patch;
}
