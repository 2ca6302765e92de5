// The calls of the file browser, on the SDK.

import { ConflictError, type FileEntry, type Files, type Listing, NotFoundError } from "@ptyard/sdk/web";
import { bytes } from "../text";
import { save } from "../ui/save";
import { type Contents, decode } from "./contents";
import { limits } from "./limits";
import { baseName, sdkPath, shown } from "./paths";

export function inTime(signal?: AbortSignal, ms: number = limits.callMs): AbortSignal {
  const timeout = AbortSignal.timeout(ms);
  return signal ? AbortSignal.any([signal, timeout]) : timeout;
}

async function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof NotFoundError) return undefined;
    throw error;
  }
}

export async function statIfAny(
  files: Pick<Files, "stat">,
  path: string,
  signal?: AbortSignal,
): Promise<FileEntry | undefined> {
  return unlessMissing(files.stat(sdkPath(path), { signal: inTime(signal) }));
}

export async function isFolder(files: Files, path: string, signal: AbortSignal): Promise<boolean> {
  if (path === "") return true;
  const { type } = await files.stat(sdkPath(path), { signal: inTime(signal) });
  if (type !== "symlink") return type === "directory";

  // `stat` does not follow a link, and a listing does.
  try {
    await files.listPage(sdkPath(path), { signal: inTime(signal) });
    return true;
  } catch (error) {
    if (error instanceof ConflictError) return false;
    throw error;
  }
}

export async function readPage(
  files: Files,
  path: string,
  after: string | undefined,
  signal?: AbortSignal,
): Promise<Listing | "missing"> {
  const page = await unlessMissing(files.listPage(sdkPath(path), { after, signal: inTime(signal) }));
  if (!page) return "missing";

  const entries = page.entries.slice(0, limits.pageEntries);
  return { entries, more: page.more || page.entries.length > entries.length };
}

export async function readContents(files: Files, path: string, signal?: AbortSignal, ms?: number): Promise<Contents> {
  const options = { maxBytes: limits.editBytes, truncate: true, signal: inTime(signal, ms) };
  const file = await unlessMissing(files.readBlob(sdkPath(path), options));
  if (!file) return { kind: "missing" };

  const data = new Uint8Array(await file.blob.arrayBuffer());
  return decode({ ...file, data });
}

export function checkSize(name: string, size: number): void {
  if (size > limits.transferBytes) {
    throw new Error(`${shown(name)} is larger than ${bytes(limits.transferBytes)}. Copy it with ptyard cp.`);
  }
}

export async function download(files: Files, path: string): Promise<void> {
  const { size } = await files.stat(sdkPath(path), { signal: inTime() });
  checkSize(baseName(path), size);

  const { blob } = await files.readBlob(sdkPath(path), { maxBytes: limits.transferBytes });
  save(baseName(path), blob);
}
