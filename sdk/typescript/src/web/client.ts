import { BaseClient, DEFAULT_RETRIES } from "../client.js";
import { Resources } from "../resources.js";
import type { Shell } from "./shell.js";
import { Connection, type ConnectionOptions } from "./transport.js";
import { type Bytes, WEB, type Workspace } from "./workspace.js";

export interface ClientOptions extends ConnectionOptions {
  /** Default: `default`. */
  namespace?: string;
  /** How often `run`, `prompt` and `undo` are repeated after a broken connection, a 502 or a 503. Default: 5. */
  retries?: number;
}

/** The way from a page to one namespace, through a server that passes calls on to Kubernetes. */
export class Client extends BaseClient<Workspace, Shell, Bytes> {
  constructor(options: ClientOptions = {}) {
    const { namespace = "default", retries = DEFAULT_RETRIES } = options;
    const connection = new Connection(options);
    super(WEB, { namespace, sessions: connection, resources: new Resources(connection, namespace), retries });
  }
}
