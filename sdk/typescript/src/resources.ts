// The custom resources of one namespace, at the API server.
import type { CallOptions } from "./call-options.js";
import { ConfigError, NotFoundError } from "./errors.js";
import { type Method, parseJson, readJson, type Request, type Response, type Transport } from "./transport.js";

const API_VERSION = "ptyard.dev/v1alpha1";
const PAGE_SIZE = 500;
const WATCH_SECONDS = 300;
/** A watch that is silent for this long has missed its own end. */
const WATCH_SILENCE_MS = (WATCH_SECONDS + 30) * 1000;

export type Kind = "Workspace" | "WorkspaceTemplate" | "Shell" | "AgentSession" | "AgentTask" | "AccessBroker";

/** A JSON merge patch: what is absent stays, `null` removes, and a list is replaced as a whole. */
export type MergePatch<T> = T extends unknown[]
  ? T
  : T extends object
    ? { [Key in keyof T]?: MergePatch<T[Key]> | null }
    : T;

export const RESTARTED_AT = "ptyard.dev/restartedAt";

export interface Metadata {
  name: string;
  namespace: string;
  uid: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
}

export interface Resource<Spec = object, Status = object> {
  metadata: Metadata;
  spec: Spec;
  status?: Status;
}

interface Page<T> {
  items: T[];
  metadata: { continue?: string; resourceVersion: string };
}

/** @internal */
export class Resources {
  /** There is no transport for a client that has only a gateway. */
  constructor(
    private readonly transport: Transport | undefined,
    private readonly namespace: string,
  ) {}

  get isAvailable(): boolean {
    return this.transport !== undefined;
  }

  create<T extends Resource>(kind: Kind, metadata: object, spec: object, options: CallOptions = {}): Promise<T> {
    const json = { apiVersion: API_VERSION, kind, metadata, spec };
    return this.call("POST", kind, "", { json, query: { fieldValidation: "Strict" }, signal: options.signal });
  }

  get<T extends Resource>(kind: Kind, name: string, { signal }: CallOptions): Promise<T> {
    return this.call("GET", kind, `/${encodeName(name)}`, { signal });
  }

  async list<T extends Resource>(kind: Kind, labelSelector: string | undefined, { signal }: CallOptions): Promise<T[]> {
    const items: T[] = [];
    let next: string | undefined;
    do {
      const query = { labelSelector, limit: PAGE_SIZE, continue: next };
      const page = await this.call<Page<T>>("GET", kind, "", { query, signal });
      items.push(...page.items);
      next = page.metadata.continue;
    } while (next);
    return items;
  }

  /** The object as it is, and then each change for some minutes. Watch again when it ends. */
  async *watch<T extends Resource>(kind: Kind, name: string, { signal }: CallOptions): AsyncGenerator<T, void> {
    const fieldSelector = `metadata.name=${name}`;
    const { items, metadata } = await this.call<Page<T>>("GET", kind, "", { query: { fieldSelector }, signal });
    if (!items[0])
      throw new NotFoundError({ code: 404, reason: "NotFound", message: `${plural(kind)} "${name}" not found` });
    yield items[0];

    const { resourceVersion } = metadata;
    const query = { fieldSelector, watch: true, resourceVersion, timeoutSeconds: WATCH_SECONDS };
    const { body } = await this.send("GET", kind, "", { query, silenceMs: WATCH_SILENCE_MS, signal });
    for await (const line of readLines(body)) {
      const event = parseJson<{ type: string; object: T }>(line);
      // After a deletion or an error, the next list tells what is so.
      if (event.type !== "MODIFIED") return;
      yield event.object;
    }
  }

  patch<T extends Resource>(kind: Kind, name: string, patch: object, { signal }: CallOptions): Promise<T> {
    const headers = { "content-type": "application/merge-patch+json" };
    const query = { fieldValidation: "Strict" };
    return this.call("PATCH", kind, `/${encodeName(name)}`, { json: patch, headers, query, signal });
  }

  /** With a UID, a later object of the same name is refused with a conflict. */
  async delete(kind: Kind, name: string, uid: string | undefined, { signal }: CallOptions): Promise<void> {
    await this.call("DELETE", kind, `/${encodeName(name)}`, { json: { preconditions: { uid } }, signal });
  }

  private async call<T>(method: Method, kind: Kind, suffix: string, request: Request): Promise<T> {
    return readJson(await this.send(method, kind, suffix, { ...request, isImmediate: true }));
  }

  private send(method: Method, kind: Kind, suffix: string, request: Request): Promise<Response> {
    if (!this.transport) {
      throw new ConfigError(
        `this client has only a gateway, which cannot create, read or change a ${kind}; ` +
          "that needs a kubeconfig or a pod's service account",
      );
    }
    const path = `/apis/${API_VERSION}/namespaces/${encodeName(this.namespace)}/${plural(kind)}${suffix}`;
    return this.transport.send(method, path, request);
  }
}

/** Only a newline ends one. `node:readline` would also split at other characters, which JSON may hold. */
async function* readLines(body: AsyncIterable<Uint8Array>): AsyncGenerator<string, void> {
  const decoder = new TextDecoder();
  let rest = "";

  for await (const chunk of body) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = lines.pop() ?? "";
    yield* lines;
  }
}

export function plural(kind: Kind): string {
  return `${kind.toLowerCase()}s`;
}

/** A name that is empty or only dots would make a URL lead elsewhere, such as to every object of its kind. */
export function encodeName(name: string): string {
  if (/^\.*$/.test(name)) throw new RangeError(`"${name}" is not a name`);
  return encodeURIComponent(name);
}
