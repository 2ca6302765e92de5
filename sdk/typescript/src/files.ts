import type { CallOptions } from "./call-options.js";
import type { Endpoint } from "./endpoint.js";
import { EVENT_SILENCE_MS } from "./events.js";
import { FileWatch } from "./file-watch.js";
import type * as wire from "./generated/wire.js";
import { locate, locateBoth, type Location, routeOf } from "./paths.js";
import type { Ticket, TicketOptions } from "./ticket.js";
import { type Method, readJson, readText, type Request, type Response } from "./transport.js";

type Upload = Pick<Request, "content" | "onProgress">;

export interface Precondition extends CallOptions {
  /** An entry's `etag`. The call fails with a `PreconditionFailedError` if the file has changed since. */
  ifMatch?: string;
}

export interface ReadOptions extends Precondition {
  /** The first and the last byte to read, as in `fs.createReadStream`. */
  start?: number;
  end?: number;
}

export interface WriteOptions extends Precondition {
  /** Such as `0o755`. By default a file that exists keeps its own. */
  mode?: number;
  /** Write only a new file. */
  ifAbsent?: boolean;
  /** Write into the file that is there, as a shell's `>` does, and so not atomically. */
  inPlace?: boolean;
}

export interface TreeOptions extends CallOptions {
  /** Globs for the names to leave out, with all that they hold. */
  exclude?: string[];
}

export interface WalkOptions extends TreeOptions {
  /** Is told of each directory that could not be read. */
  onSkipped?: (skipped: wire.Skipped) => void;
}

export interface ArchiveOptions extends TreeOptions {
  /** Leave out what cannot be read. */
  partial?: boolean;
}

/** Give `name`, one of `text` and `pattern`, or both. By default `.git` is excluded. */
export interface SearchOptions extends TreeOptions {
  /** A glob for an entry's own name, or for its relative path if the glob has a slash. */
  name?: string;
  /** Text that a line holds. */
  text?: string;
  /** A regular expression that matches in a line. */
  pattern?: string;
  ignoreCase?: boolean;
  /** The most matches. Default: 1,000. */
  limit?: number;
}

export interface FileTicketOptions extends TicketOptions {
  /** Default: only GET. */
  methods?: ("GET" | "PUT" | "DELETE")[];
}

/**
 * A workspace's files. A relative path is under `/workspace`, and `~/x` is in the home directory. Those outside
 * `/workspace` need the right to run commands.
 */
export abstract class BaseFiles {
  /** @internal */
  constructor(private readonly endpoint: Endpoint) {}

  async readText(path: string, options: ReadOptions = {}): Promise<string> {
    return readText(await this.getFile(path, options));
  }

  /** Describes the path, without following a last link. */
  stat(path: string, { signal }: CallOptions = {}): Promise<wire.FileEntry> {
    return this.call("GET", locate(path), { query: { op: "stat" }, signal });
  }

  /** A directory's entries, sorted by name. */
  async list(path = ".", { signal }: CallOptions = {}): Promise<wire.FileEntry[]> {
    const entries = [];
    for await (const page of this.pages(path, { signal })) entries.push(...page.entries);
    return entries;
  }

  /** One page of `list`. If there is `more`, the next comes `after` this one's last name. */
  listPage(path = ".", { after, signal }: CallOptions & { after?: string } = {}): Promise<wire.Listing> {
    return this.call("GET", locate(path), { query: { op: "list", after: after || undefined }, signal });
  }

  /** Every entry below a directory, with names relative to it. A directory comes just before what it holds. */
  async *walk(path = ".", options: WalkOptions = {}): AsyncGenerator<wire.FileEntry, void> {
    const query = { recursive: true, exclude: options.exclude?.join(",") };
    for await (const page of this.pages(path, { query, signal: options.signal })) {
      for (const skipped of page.skipped ?? []) options.onSkipped?.(skipped);
      yield* page.entries;
    }
  }

  search(path: string, { exclude, signal, ...criteria }: SearchOptions): Promise<wire.SearchResult> {
    const query = { ...criteria, op: "search", exclude: exclude?.join(",") };
    return this.call("GET", locate(path), { query, signal });
  }

  /** Resolves once every change is being reported, so that is the time to list. */
  async watch(path = ".", options: TreeOptions & { recursive?: boolean } = {}): Promise<FileWatch> {
    const query = { op: "watch", recursive: options.recursive, exclude: options.exclude?.join(",") };
    const request = { query, silenceMs: EVENT_SILENCE_MS, signal: options.signal };
    return FileWatch.open(await this.send("GET", locate(path), request));
  }

  /** Makes a directory and its parents. */
  mkdir(path: string, { mode, signal }: CallOptions & { mode?: number } = {}): Promise<wire.FileEntry> {
    return this.call("POST", locate(path), { query: { op: "mkdir", mode: octal(mode) }, signal });
  }

  move(from: string, to: string, options: Precondition & { overwrite?: boolean } = {}): Promise<wire.FileEntry> {
    const [source, target] = locateBoth(from, to);
    const query = { op: "move", to: target.path, overwrite: options.overwrite };
    return this.call("POST", source, { query, headers: { "if-match": options.ifMatch }, signal: options.signal });
  }

  /** Makes a link at `path` that points at `target`. */
  symlink(path: string, target: string, options: CallOptions & { overwrite?: boolean } = {}): Promise<wire.FileEntry> {
    const query = { op: "symlink", to: target, overwrite: options.overwrite };
    return this.call("POST", locate(path), { query, signal: options.signal });
  }

  /** A directory with contents needs `recursive`. */
  delete(path: string, options: Precondition & { recursive?: boolean } = {}): Promise<wire.FileEntry> {
    const { recursive, ifMatch, signal } = options;
    return this.call("DELETE", locate(path), { query: { recursive }, headers: { "if-match": ifMatch }, signal });
  }

  /** Lets a browser call this one path for 60 seconds, with `Authorization: Bearer ticket.ptyard.dev.TICKET`. */
  async ticket(path: string, options: FileTicketOptions = {}): Promise<Ticket> {
    const location = locate(path);
    const query = { root: location.root, path: location.path || ".", methods: options.methods?.join(",") };
    const ticket = await this.endpoint.call<wire.Ticket>("GET", "proxy/ticket", { query, signal: options.signal });
    return { ...ticket, url: this.endpoint.publicUrl(routeOf(location), options, { root: location.root }) };
  }

  /** @internal */
  protected getFile(path: string, { start, end, ifMatch, signal }: ReadOptions): Promise<Response> {
    const isWhole = start === undefined && end === undefined;
    const headers = { "if-match": ifMatch, range: isWhole ? undefined : `bytes=${start ?? 0}-${end ?? ""}` };
    return this.send("GET", locate(path), { query: { op: "read" }, headers, signal });
  }

  /** @internal */
  protected async putFile(path: string, upload: Upload, options: WriteOptions): Promise<wire.FileEntry> {
    if (upload.content === undefined) throw new TypeError("write needs the file's content");
    if (path.endsWith("/")) throw new RangeError(`${JSON.stringify(path)} names a directory, and not a file`);

    const query = { mode: octal(options.mode), inPlace: options.inPlace };
    const headers = { "if-match": options.ifMatch, "if-none-match": options.ifAbsent ? "*" : undefined };
    return this.call("PUT", locate(path), { ...upload, query, headers, signal: options.signal });
  }

  /** @internal */
  protected getArchive(path: string, { partial, exclude, signal }: ArchiveOptions): Promise<Response> {
    return this.send("GET", locate(path), { query: { op: "archive", partial, exclude: exclude?.join(",") }, signal });
  }

  /** @internal */
  protected putArchive(path: string, upload: Upload, { signal }: CallOptions): Promise<wire.Unpacked> {
    return this.call("PUT", locate(path), { ...upload, query: { op: "archive" }, signal });
  }

  private async *pages(path: string, request: Request): AsyncGenerator<wire.Listing, void> {
    let after: string | undefined;
    do {
      const query = { ...request.query, op: "list", after };
      const page = await this.call<wire.Listing>("GET", locate(path), { ...request, query });
      yield page;
      after = page.more ? page.entries.at(-1)?.name : undefined;
    } while (after !== undefined);
  }

  private send(method: Method, location: Location, request: Request): Promise<Response> {
    const query = { ...request.query, root: location.root };
    return this.endpoint.send(method, routeOf(location), { ...request, query });
  }

  private async call<T>(method: Method, location: Location, request: Request): Promise<T> {
    return readJson(await this.send(method, location, request));
  }
}

function octal(mode: number | undefined): string | undefined {
  return mode?.toString(8).padStart(4, "0");
}
