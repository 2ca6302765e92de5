// Where a server is, and how to prove who is calling.
import { existsSync, readFileSync } from "node:fs";
import type { Agent, RequestOptions } from "node:https";
import { KubeConfig } from "@kubernetes/client-node";
import { ConfigError, messageOf } from "../errors.js";

/** A function is asked before every call, so that it can renew the token. */
export type Token = string | (() => string | Promise<string>);

/** A `KubeConfig` of any release of `@kubernetes/client-node`. */
export interface LoadedKubeconfig {
  clusters: unknown[];
  users: unknown[];
  contexts: unknown[];
  currentContext: string;
}

export type TlsOptions = Pick<RequestOptions, "ca" | "cert" | "key" | "servername" | "rejectUnauthorized">;

export interface Identity {
  headers: Record<string, string>;
  tls: TlsOptions;
  /** For WebSockets. It goes through the kubeconfig's proxy, if that has one. */
  agent?: Agent;
}

export interface Credentials {
  server: URL;
  proxyUrl?: string;
  identity(): Promise<Identity>;
}

/** What the Kubernetes client makes up when it finds neither a kubeconfig nor a service account. */
const PLACEHOLDER_CONTEXT = "loaded-context";
const PLACEHOLDER_SERVER = "http://localhost:8080";

/** Returns nothing if no source was given, and none is found. @internal */
export function loadKubeconfig(
  source: string | LoadedKubeconfig | undefined,
  context?: string,
): KubeConfig | undefined {
  const config = new KubeConfig();
  try {
    if (source === undefined) {
      config.loadFromDefault();
      if (isPlaceholder(config)) return undefined;
    } else if (typeof source === "string") {
      config.loadFromFile(source);
    } else {
      config.loadFromOptions(source);
    }
  } catch (cause) {
    throw new ConfigError(`cannot load the kubeconfig: ${messageOf(cause)}`, { cause });
  }

  if (context !== undefined) config.setCurrentContext(context);
  return config;
}

function isPlaceholder(config: KubeConfig): boolean {
  return config.currentContext === PLACEHOLDER_CONTEXT && config.getCurrentCluster()?.server === PLACEHOLDER_SERVER;
}

/** @internal */
export function kubeCredentials(config: KubeConfig): Credentials {
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new ConfigError(`the kubeconfig has no cluster for the context "${config.currentContext ?? ""}"`);

  // Calls that start together share one run of an exec plugin.
  let pending: Promise<Identity> | undefined;
  function identity() {
    pending ??= kubeIdentity(config).finally(() => (pending = undefined));
    return pending;
  }

  return { server: parseUrl(cluster.server), proxyUrl: cluster.proxyUrl, identity };
}

/** The Kubernetes client keeps a token until it is due, and then runs the plugin or reads the file again. */
async function kubeIdentity(config: KubeConfig): Promise<Identity> {
  const options: RequestOptions = {};
  try {
    await config.applyToHTTPSOptions(options);
  } catch (cause) {
    throw new ConfigError(`cannot get the kubeconfig's credentials: ${messageOf(cause)}`, { cause });
  }

  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(options.headers ?? {})) {
    headers[name] = String(value).trim();
  }

  const { ca, cert, key, servername, rejectUnauthorized } = options;
  return { headers, tls: { ca, cert, key, servername, rejectUnauthorized }, agent: options.agent as Agent };
}

/** `ca` is PEM, or the name of a file that holds it. */
export function gatewayCredentials(url: string, token: Token | undefined, ca: string | undefined): Credentials {
  const server = parseUrl(url);
  if (server.protocol !== "https:") throw new ConfigError(`the gateway's URL must start with https://, unlike ${url}`);
  if (!token) throw new ConfigError("a gateway needs a token: give `token`, or set PTYARD_TOKEN");
  const tls = { ca: ca && readAuthority(ca) };

  const identity = async () => {
    const text = typeof token === "string" ? token : await token();
    return { headers: { authorization: `Bearer ${text.trim()}` }, tls };
  };
  return { server, identity };
}

function readAuthority(source: string): string {
  if (source.includes("-----BEGIN")) return source;
  if (!existsSync(source)) throw new ConfigError(`the gateway's authority is neither PEM nor a file: ${source}`);
  return readFileSync(source, "utf8");
}

function parseUrl(text: string): URL {
  if (!URL.canParse(text)) throw new ConfigError(`"${text}" is not a URL`);
  return new URL(text);
}
