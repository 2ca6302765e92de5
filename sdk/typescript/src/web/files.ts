import type { CallOptions } from "../call-options.js";
import { AnswerTooLargeError } from "../errors.js";
import { type ArchiveOptions, BaseFiles, type ReadOptions, type WriteOptions } from "../files.js";
import type * as wire from "../generated/wire.js";
import { readBytes } from "../transport.js";
import { toStream } from "./transport.js";

/** Bytes to send. Text is sent as UTF-8. A stream is read to its end first, since few browsers can send one. */
export type Content = string | Uint8Array | Blob | ReadableStream<Uint8Array>;

export interface UploadOptions extends CallOptions {
  onProgress?: (sentBytes: number, totalBytes: number) => void;
}

export interface ReadBlobOptions extends ReadOptions {
  /** Default: the client's `maxAnswerBytes`. */
  maxBytes?: number;
  /** Give the start of a longer file, and throw no `AnswerTooLargeError`. */
  truncate?: boolean;
}

export interface FileBlob {
  blob: Blob;
  /** For `ifMatch`. It belongs to these bytes, which that of a later `stat` might not. */
  etag: string;
  /** Permission bits in octal, such as `0644`. */
  mode: string;
  truncated: boolean;
}

/** A workspace's files, as Blobs and web streams. */
export class Files extends BaseFiles {
  async read(path: string, options: ReadOptions = {}): Promise<Uint8Array<ArrayBuffer>> {
    return readBytes(await this.getFile(path, options));
  }

  async readBlob(path: string, options: ReadBlobOptions = {}): Promise<FileBlob> {
    const response = await this.getFile(path, options);
    const maxBytes = options.maxBytes ?? response.maxBytes ?? Infinity;

    const chunks: Uint8Array<ArrayBuffer>[] = [];
    let length = 0;
    for await (const chunk of response.body) {
      chunks.push(chunk as Uint8Array<ArrayBuffer>);
      length += chunk.length;
      if (length > maxBytes) break;
    }

    const truncated = length > maxBytes;
    if (truncated && !options.truncate) throw new AnswerTooLargeError(maxBytes);

    const blob = new Blob(chunks).slice(0, Math.min(length, maxBytes));
    return { blob, etag: String(response.headers.etag), mode: String(response.headers["x-ptyard-mode"]), truncated };
  }

  async readStream(path: string, options: ReadOptions = {}): Promise<ReadableStream<Uint8Array>> {
    return toStream(await this.getFile(path, options));
  }

  /** Replaces the file atomically, and makes missing directories. */
  async write(path: string, content: Content, options: WriteOptions & UploadOptions = {}): Promise<wire.FileEntry> {
    return this.putFile(path, { content: await toBody(content), onProgress: options.onProgress }, options);
  }

  /** A tar archive of a directory's contents, or of one file. */
  async readArchive(path = ".", options: ArchiveOptions = {}): Promise<ReadableStream<Uint8Array>> {
    return toStream(await this.getArchive(path, options));
  }

  /** Unpacks an uncompressed tar archive into a directory, which it makes if need be. */
  async writeArchive(
    path: string,
    archive: Exclude<Content, string>,
    options: UploadOptions = {},
  ): Promise<wire.Unpacked> {
    return this.putArchive(path, { content: await toBody(archive), onProgress: options.onProgress }, options);
  }
}

async function toBody(content: Content): Promise<string | Uint8Array | Blob> {
  return content instanceof ReadableStream ? new Response(content).blob() : content;
}
