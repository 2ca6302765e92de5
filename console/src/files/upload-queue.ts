// Uploads, apart from any view of them. Each succeeds or fails by itself.

import { type Files, PreconditionFailedError } from "@ptyard/sdk/web";
import { Cell } from "../state/cell";
import { messageOf } from "../text";
import { limits } from "./limits";
import { join, sdkPath } from "./paths";
import { checkSize, statIfAny } from "./remote";

export interface Destination {
  namespace: string;
  workspace: string;
  folder: string;
  files: Pick<Files, "stat" | "write">;
}

export type Progress =
  | { state: "waiting" | "done" | "skipped" }
  | { state: "sending"; sentBytes: number }
  /** The name is taken, and the person must choose. `version` is what a Replace may replace. */
  | { state: "taken"; version: string }
  | { state: "cancelled"; mayHaveArrived: boolean }
  | { state: "failed"; cause: string };

export interface Upload {
  readonly id: number;
  readonly file: File;
  readonly destination: Destination;
  progress: Progress;
  replaces?: string;
  stop?: AbortController;
}

export function isUnderWay({ progress }: Upload): boolean {
  return progress.state === "waiting" || progress.state === "sending";
}

export function isOpen(upload: Upload): boolean {
  return isUnderWay(upload) || upload.progress.state === "taken";
}

export class UploadQueue {
  readonly all = new Cell<Upload[]>([]);
  /** Changes whenever a file has been written. */
  readonly arrivals = new Cell(0);
  private lastId = 0;

  /** It takes all of the files or, if there is no room for them, throws and takes none. */
  add(destination: Destination, files: File[]): void {
    const earlier = this.all.value.filter(({ progress }) => progress.state !== "done");
    if (earlier.length + files.length > limits.uploads) {
      throw new Error(`The list of uploads holds ${limits.uploads} files, so none was added. Use ptyard cp for more.`);
    }

    const added = files.map((file): Upload => ({
      id: ++this.lastId,
      file,
      destination,
      progress: { state: "waiting" },
    }));
    const hasRoom = this.all.value.length + files.length <= limits.uploads;
    this.all.set([...(hasRoom ? this.all.value : earlier), ...added]);
    this.startNext();
  }

  /** Sends it again. If its name was taken, that replaces the file which was found there, and no later one. */
  retry(upload: Upload): void {
    if (isUnderWay(upload)) return;
    if (upload.progress.state === "taken") upload.replaces = upload.progress.version;
    this.update(upload, { state: "waiting" });
    this.startNext();
  }

  cancel(upload: Upload): void {
    const { state } = upload.progress;
    if (state === "sending") upload.stop?.abort();
    if (state === "waiting") this.update(upload, { state: "cancelled", mayHaveArrived: false });
    if (state === "taken") this.update(upload, { state: "skipped" });
  }

  clearFinished(): void {
    this.all.set(this.all.value.filter(isOpen));
  }

  private update(upload: Upload, progress: Progress) {
    upload.progress = progress;
    this.all.set([...this.all.value]);
  }

  private startNext() {
    const inState = (state: string) => this.all.value.filter(({ progress }) => progress.state === state);
    const room = limits.parallelUploads - inState("sending").length;
    for (const upload of inState("waiting").slice(0, room)) void this.run(upload);
  }

  private async run(upload: Upload) {
    upload.stop = new AbortController();
    const { signal } = upload.stop;
    this.update(upload, { state: "sending", sentBytes: 0 });

    let hasBegun = false;
    try {
      const outcome = await send(upload, signal, (sentBytes) => {
        hasBegun = true;
        this.update(upload, { state: "sending", sentBytes });
      });
      this.update(upload, outcome);
      if (outcome.state === "done") this.arrivals.set(this.arrivals.value + 1);
    } catch (error) {
      // Progress is reported only now and then, so the last bytes may have left unseen.
      if (signal.aborted) this.update(upload, { state: "cancelled", mayHaveArrived: hasBegun });
      else this.update(upload, { state: "failed", cause: causeOf(error) });
    }
    this.startNext();
  }
}

/** The server's message starts with the path in quotes, and the tray names the file already. */
function causeOf(error: unknown): string {
  return messageOf(error).replace(/^"(?:[^"\\]|\\.)*": /, "");
}

async function send(upload: Upload, signal: AbortSignal, onProgress: (sentBytes: number) => void): Promise<Progress> {
  const { file, destination, replaces } = upload;
  checkSize(file.name, file.size);

  // Asking first spares the upload, and a refusal in the middle of one can reach a browser as a broken connection.
  const { files, folder } = destination;
  const path = join(folder, file.name);
  const existing = await statIfAny(files, path, signal);
  if (existing?.type === "directory") throw new Error("A folder has this name.");
  if (existing?.type === "symlink") throw new Error("A link has this name. Delete or rename it first.");
  if (existing && existing.etag !== replaces) return { state: "taken", version: existing.etag };

  onProgress(0);
  try {
    await files.write(sdkPath(path), file, { ifMatch: existing?.etag, ifAbsent: !existing, onProgress, signal });
  } catch (error) {
    if (!(error instanceof PreconditionFailedError)) throw error;
    throw new Error("Something else wrote a file of this name meanwhile, and that one was kept.", { cause: error });
  }
  return { state: "done" };
}
