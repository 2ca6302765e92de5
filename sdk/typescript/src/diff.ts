import { type MaybeArchived, sourceOf, warningsOf } from "./archive.js";
import { readBytes, type Response } from "./transport.js";

export interface Diff<Bytes> extends MaybeArchived {
  /** What `git apply` takes. It need not be UTF-8. */
  patch: Bytes;
  /** What its reader should know, such as that someone else was at work, or that the archive's copy is behind. */
  notices: string[];
}

/** Gives bytes the type that is usual where the SDK runs. */
export type ToBytes<Bytes> = (bytes: Uint8Array<ArrayBuffer>) => Bytes;

/** @internal */
export async function readDiff<Bytes>(response: Response, toBytes: ToBytes<Bytes>): Promise<Diff<Bytes>> {
  return { patch: toBytes(await readBytes(response)), notices: warningsOf(response), ...sourceOf(response) };
}
