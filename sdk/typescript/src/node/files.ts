import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { CallOptions, Content } from "../call-options.js";
import { type ArchiveOptions, BaseFiles, type ReadOptions, type WriteOptions } from "../files.js";
import type * as wire from "../generated/wire.js";
import { toReadable } from "./transport.js";

/** A workspace's files, as Buffers and Node.js streams. */
export class Files extends BaseFiles {
  async read(path: string, options: ReadOptions = {}): Promise<Buffer> {
    return buffer(await this.readStream(path, options));
  }

  async readStream(path: string, options: ReadOptions = {}): Promise<Readable> {
    return toReadable(await this.getFile(path, options));
  }

  /** Replaces the file atomically, and makes missing directories. */
  write(path: string, content: Content, options: WriteOptions = {}): Promise<wire.FileEntry> {
    return this.putFile(path, { content }, options);
  }

  /** A tar archive of a directory's contents, or of one file. */
  async readArchive(path = ".", options: ArchiveOptions = {}): Promise<Readable> {
    return toReadable(await this.getArchive(path, options));
  }

  /** Unpacks an uncompressed tar archive into a directory, which it makes if need be. */
  writeArchive(path: string, archive: Exclude<Content, string>, options: CallOptions = {}): Promise<wire.Unpacked> {
    return this.putArchive(path, { content: archive }, options);
  }
}
