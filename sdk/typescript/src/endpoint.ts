// The session API's routes of one object.
import type { RecordOptions } from "./archive.js";
import type { Socket } from "./browser/attachment.js";
import type { CallOptions, UpdateOptions } from "./call-options.js";
import { encodeName, type Kind, plural, type Resource, type Resources } from "./resources.js";
import type { TicketOptions } from "./ticket.js";
import {
  type Method,
  type Query,
  queryString,
  readJson,
  type Request,
  type Response,
  type Transport,
} from "./transport.js";

/** What all of a client's handles share. */
export interface Context {
  namespace: string;
  sessions: Transport;
  resources: Resources;
  /** The gateway's address, if session calls go there. */
  gateway?: string;
  onBehalfOf?: string;
  retries: number;
}

interface ObjectPatch {
  annotations?: Record<string, string | null | undefined>;
  spec?: object;
}

export class Endpoint {
  private readonly path: string;

  /** With a `uid`, no call reaches an earlier object of the same name, and no patch or delete a later one. */
  constructor(
    readonly context: Context,
    readonly kind: Kind,
    readonly name: string,
    public uid?: string,
  ) {
    const namespace = encodeName(context.namespace);
    this.path = `/apis/connect.ptyard.dev/v1alpha1/namespaces/${namespace}/${plural(kind)}/${encodeName(name)}`;
  }

  send(method: Method, route: string, request: Request): Promise<Response> {
    return this.context.sessions.send(method, `${this.path}/${route}`, this.complete(request));
  }

  async call<T>(method: Method, route: string, request: Request): Promise<T> {
    return readJson(await this.send(method, route, request));
  }

  /** Gets a `log` route that the archive can answer. */
  getRecord(route: string, { archived, signal }: RecordOptions, query?: Query): Promise<Response> {
    return this.send("GET", route, { query: { ...query, archived: archived || undefined }, signal });
  }

  /** Merges changes into the object itself. */
  patch<T extends Resource>({ annotations, spec }: ObjectPatch, options: UpdateOptions): Promise<T> {
    // A UID cannot be changed, so the API server refuses this for a later object of the same name.
    const metadata = { annotations, uid: this.uid, resourceVersion: options.resourceVersion };
    return this.context.resources.patch<T>(this.kind, this.name, { metadata, spec }, options);
  }

  /** Posts every option but `signal` as the body. */
  post<T, Body extends object>(route: string, { signal, ...json }: Body & CallOptions): Promise<T> {
    return this.call("POST", route, { json, signal });
  }

  openSocket(route: string, request: Request, protocol?: string): Promise<Socket> {
    return this.context.sessions.openSocket(`${this.path}/${route}`, this.complete(request), protocol);
  }

  /** Where a ticket's bearer finds a route. */
  publicUrl(route: string, { gateway = this.context.gateway ?? "" }: TicketOptions, query?: Query): string {
    return `${gateway.replace(/\/$/, "")}${this.path}/${route}${queryString(query)}`;
  }

  private complete(request: Request): Request {
    const query = { ...request.query, uid: this.uid, fieldValidation: "Strict" };
    const headers = { ...request.headers };
    const { onBehalfOf } = this.context;
    if (onBehalfOf !== undefined) headers["x-ptyard-on-behalf-of"] = encodeURIComponent(onBehalfOf);
    return { ...request, query, headers };
  }
}
