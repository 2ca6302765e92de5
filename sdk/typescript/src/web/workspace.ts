import type { Platform } from "../platform.js";
import { BaseWorkspace } from "../workspace.js";
import { Files } from "./files.js";
import { Shell } from "./shell.js";

export type Bytes = Uint8Array<ArrayBuffer>;

/** One pod and its volume. Calls wait for it to start, and wake it if it sleeps. */
export class Workspace extends BaseWorkspace<Shell, Bytes> {
  readonly files: Files = new Files(this.endpoint);
}

/** @internal */
export const WEB: Platform<Workspace, Shell, Bytes> = {
  workspace: (endpoint, resource, isOwned) => new Workspace(WEB, endpoint, resource, isOwned),
  shell: (session) => new Shell(session),
  toBytes: (bytes) => bytes,
};
