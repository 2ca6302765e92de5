// Which root of docs/reference/files.md a path is in.

const WORKSPACE = "/workspace";
const HOME = "/home/workspace";

export interface Location {
  root: "workspace" | "home" | "fs";
  /** Relative to the root, with no `.` or `..`, which the server refuses. It is empty for the root itself. */
  path: string;
}

/** A relative path is under `/workspace`, and `~` is the home directory. Only an absolute path may leave those. */
export function locate(path: string): Location {
  const absolute = absolutePath(path);
  if (isWithin(absolute, WORKSPACE)) return { root: "workspace", path: absolute.slice(WORKSPACE.length + 1) };
  if (startsAtHome(path) && isWithin(absolute, HOME)) return { root: "home", path: absolute.slice(HOME.length + 1) };
  if (!path.startsWith("/")) {
    throw new RangeError(`${JSON.stringify(path)} leads out of its directory; give an absolute path if that is meant`);
  }
  return { root: "fs", path: absolute.slice(1) };
}

/** Two paths in one root, which is `fs` if they share no other. */
export function locateBoth(first: string, second: string): [Location, Location] {
  const locations: [Location, Location] = [locate(first), locate(second)];
  if (locations[0].root === locations[1].root) return locations;
  return [inFileSystem(first), inFileSystem(second)];
}

export function routeOf({ path }: Location): string {
  return `proxy/files/${path.split("/").map(encodeURIComponent).join("/")}`;
}

function inFileSystem(path: string): Location {
  return { root: "fs", path: absolutePath(path).slice(1) };
}

function absolutePath(path: string): string {
  if (startsAtHome(path)) return normalize(HOME + path.slice(1));
  return normalize(path.startsWith("/") ? path : `${WORKSPACE}/${path}`);
}

function normalize(absolute: string): string {
  const names = [];
  for (const name of absolute.split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return `/${names.join("/")}`;
}

function startsAtHome(path: string): boolean {
  return isWithin(path, "~");
}

function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(`${directory}/`);
}
