// What a Shell and an AgentSession have in common: a name within their workspace, and being created on first use.
import type { CallOptions } from "./call-options.js";
import { Endpoint } from "./endpoint.js";
import { AlreadyExistsError, ConfigError, ConflictError, NotFoundError } from "./errors.js";
import type { Kind } from "./resources.js";
import { withRetries } from "./retry.js";

export class Session {
  readonly endpoint: Endpoint;

  /** With no `name` it is the workspace's default one. */
  constructor(
    private readonly workspace: Endpoint,
    kind: Kind,
    name: string | undefined,
    private readonly spec: object,
  ) {
    const fullName = name === undefined ? workspace.name : `${workspace.name}.${name}`;
    this.endpoint = new Endpoint(workspace.context, kind, fullName);
  }

  /** Makes a call, and if the object is missing, creates it and calls again. The usual case costs no other request. */
  async onDemand<T>(signal: AbortSignal | undefined, call: () => Promise<T>): Promise<T> {
    try {
      return await call();
    } catch (error) {
      const isMissing = error instanceof NotFoundError && error.reason === "NotFound";
      if (!isMissing || this.isDefaultShell) throw error;
      if (!this.endpoint.context.resources.isAvailable) {
        const message = `${error.message}, and with only a gateway it cannot be created; that needs a kubeconfig`;
        throw new ConfigError(message, { cause: error });
      }
    }

    await this.create({ signal });
    return call();
  }

  /** The same for a call that carries an id, which is repeated if the connection fails. */
  onDemandWithRetries<T>(signal: AbortSignal | undefined, call: () => Promise<T>): Promise<T> {
    // A repeat creates nothing. A new object would not know the id, and might run the call a second time.
    return withRetries(this.endpoint.context.retries, signal, (isRepeat) => {
      return isRepeat ? call() : this.onDemand(signal, call);
    });
  }

  async create(options: CallOptions): Promise<void> {
    const { context, kind, name } = this.endpoint;

    // An object whose workspace is missing would wait for it for ever.
    const { metadata } = await context.resources.get("Workspace", this.workspace.name, options);
    const isReplaced = this.workspace.uid !== undefined && this.workspace.uid !== metadata.uid;
    if (isReplaced || metadata.deletionTimestamp) {
      throw new NotFoundError({ code: 404, reason: "NotFound", message: `workspace "${metadata.name}" was deleted` });
    }

    try {
      const created = await context.resources.create(
        kind,
        { name },
        { ...this.spec, workspace: metadata.name },
        options,
      );
      this.endpoint.uid = created.metadata.uid;
    } catch (error) {
      if (!(error instanceof AlreadyExistsError)) throw error;
      this.endpoint.uid = undefined;
    }
  }

  /** The operator makes that one, and the server has waited for it. */
  private get isDefaultShell(): boolean {
    return this.endpoint.kind === "Shell" && this.endpoint.name === this.workspace.name;
  }
}

/** Succeeds if the object is gone already, or another has taken its name. */
export async function deleteObject(endpoint: Endpoint, options: CallOptions): Promise<void> {
  try {
    await endpoint.context.resources.delete(endpoint.kind, endpoint.name, endpoint.uid, options);
  } catch (error) {
    if (!(error instanceof NotFoundError || error instanceof ConflictError)) throw error;
  }
}
