// Watches on a workspace's files, in the form that `follow` takes.

import {
  ApiError,
  ExpiredError,
  type FileEvent,
  type Files,
  NotFoundError,
  SleepingError,
  SuspendedError,
  type Workspace,
} from "@ptyard/sdk/web";
import { limits } from "./limits";
import { baseName, linkTarget, parentOf, sdkPath } from "./paths";
import { inTime, statIfAny } from "./remote";

export type Watch = (files: Files, path: string, signal: AbortSignal) => Promise<AsyncIterable<FileEvent>>;

/** The list of ports needs the same rights as files do, but neither wakes a workspace nor counts as use. */
export async function checkAwake(workspace: Workspace, signal: AbortSignal): Promise<void> {
  try {
    await workspace.ports({ signal: inTime(signal) });
  } catch (error) {
    const hasNoPod = [SleepingError, SuspendedError, ExpiredError].some((kind) => error instanceof kind);
    // A pod of an earlier release refuses to list its ports, and is awake.
    if (hasNoPod || !(error instanceof ApiError) || error.code >= 500) throw error;
  }
}

export const watchFolder: Watch = async (files, path, signal) => {
  try {
    return changesIn(await files.watch(sdkPath(path), { signal }));
  } catch (error) {
    if (!(error instanceof NotFoundError) || path === "") throw error;
    return untilChanged(await watchFolder(files, parentOf(path), signal), baseName(path));
  }
};

/** It watches the file's folder, since a file that is replaced is another file. */
export const watchFile: Watch = async (files, path, signal) => {
  const target = await followLinks(files, path, signal);
  return only(await watchFolder(files, parentOf(target), signal), baseName(target));
};

async function followLinks(files: Files, path: string, signal: AbortSignal): Promise<string> {
  let current = path;
  for (let hop = 0; hop < limits.linkHops; hop++) {
    const entry = await statIfAny(files, current, signal);
    const next = entry?.target ? linkTarget(current, entry.target) : undefined;
    if (next === undefined) break;
    current = next;
  }
  return current;
}

async function* changesIn(events: AsyncIterable<FileEvent>): AsyncGenerator<FileEvent> {
  for await (const event of events) {
    if (event.type !== "ended") yield event;
  }
}

async function* only(events: AsyncIterable<FileEvent>, name: string): AsyncGenerator<FileEvent> {
  for await (const event of events) {
    if (concerns(event, name)) yield event;
  }
}

/** For a folder that does not exist: finishes when it may have come, so that it can be watched itself. */
// eslint-disable-next-line require-yield -- Nothing changes in a folder that is not there.
async function* untilChanged(events: AsyncIterable<FileEvent>, name: string): AsyncGenerator<FileEvent> {
  for await (const event of events) {
    if (concerns(event, name)) return;
  }
}

function concerns(event: FileEvent, name: string): boolean {
  return event.type === "missed" || ("name" in event && event.name === name);
}
