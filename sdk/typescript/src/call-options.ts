import { Readable } from "node:stream";

/** Bytes to send. Text is sent as UTF-8. Node.js streams and web streams are async iterables. */
export type Content = string | Uint8Array | AsyncIterable<string | Uint8Array>;

export interface CallOptions {
  signal?: AbortSignal;
}

/** A Node.js stream that fails before it is read would end the program. With this, its reader gets the error. @internal */
export function holdErrors(content: Content | undefined): void {
  if (content instanceof Readable) content.on("error", () => {});
}
