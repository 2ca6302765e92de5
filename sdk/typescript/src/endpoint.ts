// The session API's routes of one object.
import type { Dispatcher } from "undici";
import type { WebSocket } from "ws";
import type { CallOptions } from "./call-options.js";
import { encodeName, type Kind, plural, type Resources } from "./resources.js";
import type { TicketOptions } from "./ticket.js";
import { type Query, queryString, readJson, type Request, type Response, type Transport } from "./transport.js";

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

export class Endpoint {
  private readonly path: string;

  /** With a `uid`, no call reaches another object of the same name. */
  constructor(
    readonly context: Context,
    readonly kind: Kind,
    readonly name: string,
    public uid?: string,
  ) {
    const namespace = encodeName(context.namespace);
    this.path = `/apis/connect.ptyard.dev/v1alpha1/namespaces/${namespace}/${plural(kind)}/${encodeName(name)}`;
  }

  send(method: Dispatcher.HttpMethod, route: string, request: Request): Promise<Response> {
    return this.context.sessions.send(method, `${this.path}/${route}`, this.complete(request));
  }

  async call<T>(method: Dispatcher.HttpMethod, route: string, request: Request): Promise<T> {
    return readJson(await this.send(method, route, request));
  }

  /** Posts every option but `signal` as the body. */
  post<T, Body extends object>(route: string, { signal, ...json }: Body & CallOptions): Promise<T> {
    return this.call("POST", route, { json, signal });
  }

  openSocket(route: string, request: Request, protocol?: string): Promise<WebSocket> {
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
