// A path here is relative to /workspace, which itself is "".

import { harmless } from "../text";

const ROOT = "/workspace/";
const NAME_BYTES = 255;

/** The path as the SDK takes it. Without the prefix, a folder named `~` would be the home directory. */
export function sdkPath(path: string): string {
  const segments = path === "" ? [] : path.split("/");
  if (segments.some((segment) => ["", ".", ".."].includes(segment))) throw new Error(`“${shown(path)}” is not a path.`);
  return ROOT + path;
}

export function join(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name;
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), 0));
}

export function isWithin(path: string, ancestor: string): boolean {
  return path === ancestor || path.startsWith(`${ancestor}/`);
}

/** Where the link at `path` leads, unless that is outside /workspace. */
export function linkTarget(path: string, target: string): string | undefined {
  const absolute = target.startsWith("/") ? target : `${ROOT}${parentOf(path)}/${target}`;

  const segments: string[] = [];
  for (const segment of absolute.split("/")) {
    if (segment === "..") segments.pop();
    else if (segment !== "" && segment !== ".") segments.push(segment);
  }
  return segments[0] === "workspace" ? segments.slice(1).join("/") : undefined;
}

/** A name on one line, with a mark for each character that would not show. */
export function shown(name: string): string {
  return harmless(name.replaceAll("\n", "↵").replaceAll("\t", "⇥"));
}

/** Why no file can have this name, if none can. */
export function nameProblem(name: string): string | undefined {
  if (name.trim() === "") return "Give a name.";
  if (name.includes("/")) return "A name cannot have a slash.";
  if (name === "." || name === "..") return `“${name}” cannot be a name.`;
  if (new TextEncoder().encode(name).length > NAME_BYTES) return `A name can have at most ${NAME_BYTES} bytes.`;
  return undefined;
}
