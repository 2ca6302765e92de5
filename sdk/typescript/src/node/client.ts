import process from "node:process";
import {
  gatewayCredentials,
  kubeCredentials,
  type LoadedKubeconfig,
  loadKubeconfig,
  type Token,
} from "./credentials.js";
import { BaseClient, DEFAULT_RETRIES } from "../client.js";
import { ConfigError } from "../errors.js";
import { Resources } from "../resources.js";
import type { Shell } from "./shell.js";
import { NodeTransport } from "./transport.js";
import { NODE, type Workspace } from "./workspace.js";

export interface ClientOptions {
  /** Default: that of the kubeconfig's context or of the pod, or else `default`. */
  namespace?: string;
  /**
   * A file's name, a loaded config, or `false` for none. Default: `KUBECONFIG`, then `~/.kube/config`, then the pod's
   * service account.
   */
  kubeconfig?: string | LoadedKubeconfig | false;
  /** Default: the kubeconfig's current context. */
  context?: string;
  /** The gateway endpoint, which then gets the session calls. Default: `PTYARD_GATEWAY`. */
  gateway?: string;
  /** For the gateway. Default: `PTYARD_TOKEN`. */
  token?: Token;
  /** The gateway's authority, as PEM or as a file's name. Default: `PTYARD_GATEWAY_CA`, or the system's. */
  gatewayCa?: string;
  /** A name for the call log, histories and tickets, beside the real caller's. It grants nothing. */
  onBehalfOf?: string;
  /** How often `exec`, `run`, `prompt` and `undo` are repeated after a broken connection, a 502 or a 503. Default: 5. */
  retries?: number;
}

/** The way to one namespace. It keeps its connections open between calls, so make one and share it. */
export class Client extends BaseClient<Workspace, Shell, Buffer> implements AsyncDisposable {
  private readonly transports: NodeTransport[];

  constructor(options: ClientOptions = {}) {
    const config = options.kubeconfig === false ? undefined : loadKubeconfig(options.kubeconfig, options.context);
    const apiServer = config && new NodeTransport(kubeCredentials(config));
    const gateway = gatewayTransport(options);

    const sessions = gateway ?? apiServer;
    if (!sessions) throw new ConfigError("found no kubeconfig, no pod's service account and no gateway");

    const namespace = options.namespace ?? config?.getContextObject(config.currentContext)?.namespace ?? "default";
    super(NODE, {
      namespace,
      sessions,
      resources: new Resources(apiServer, namespace),
      gateway: gateway?.address,
      onBehalfOf: options.onBehalfOf,
      retries: options.retries ?? DEFAULT_RETRIES,
    });
    this.transports = [apiServer, gateway].filter((transport) => transport !== undefined);
  }

  /** A client that calls for that user, on this one's connections. Closing it leaves those open. */
  onBehalfOf(name: string): Client {
    const context = { ...this.context, onBehalfOf: name };
    return Object.assign(Object.create(Client.prototype) as Client, this, { context, transports: [] });
  }

  /** Closes the HTTP connections, which ends the calls on them. An idle client keeps no program running. */
  async close(): Promise<void> {
    await Promise.all(this.transports.map((transport) => transport.close()));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

function gatewayTransport(options: ClientOptions): NodeTransport | undefined {
  const url = options.gateway ?? process.env.PTYARD_GATEWAY;
  if (!url) {
    // Going on with the kubeconfig would call as someone else.
    if (options.token !== undefined) throw new ConfigError("a token needs a gateway: give `gateway` too");
    return undefined;
  }

  const token = options.token ?? process.env.PTYARD_TOKEN;
  const authority = options.gatewayCa ?? process.env.PTYARD_GATEWAY_CA;
  return new NodeTransport(gatewayCredentials(url, token, authority));
}
