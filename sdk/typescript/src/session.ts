// What a Shell and an AgentSession have in common: a name within their workspace, and being created on first use.
import type { CallOptions } from "./call-options.js";
import { Endpoint } from "./endpoint.js";
import { AlreadyExistsError, ConfigError, ConflictError, NotFoundError } from "./errors.js";
import type { Kind } from "./resources.js";
import { withRetries } from "./retry.js";

export interface CreateSessionOptions extends CallOptions {
  /** Throw an `AlreadyExistsError` if the name is taken. */
  exclusive?: boolean;
}

/** Where a missing object is created, and with which spec. */
interface Blueprint {
  workspace: Endpoint;
  spec: object;
}

/** @internal */
export class Session {
  /** With no `name` it is the workspace's default one. */
  static within(workspace: Endpoint, kind: Kind, name: string | undefined, spec: object): Session {
    const fullName = name === undefined ? workspace.name : `${workspace.name}.${name}`;
    return new Session(new Endpoint(workspace.context, kind, fullName), { workspace, spec });
  }

  /** With no `blueprint` it stands for an object that exists, and creates nothing. */
  constructor(
    readonly endpoint: Endpoint,
    private readonly blueprint?: Blueprint,
  ) {}

  /** Makes a call, and if the object is missing, creates it and calls again. The usual case costs no other request. */
  async onDemand<T>(signal: AbortSignal | undefined, call: () => Promise<T>): Promise<T> {
    try {
      return await call();
    } catch (error) {
      const isMissing = error instanceof NotFoundError && error.reason === "NotFound";
      if (!isMissing || !this.blueprint || this.isDefaultShell) throw error;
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

  async create(options: CreateSessionOptions): Promise<void> {
    const { context, kind, name } = this.endpoint;
    if (!this.blueprint) throw new ConfigError(`only a handle from its workspace can create "${name}"`);
    const { workspace, spec } = this.blueprint;

    // An object whose workspace is missing would wait for it for ever.
    const { metadata } = await context.resources.get("Workspace", workspace.name, options);
    const isReplaced = workspace.uid !== undefined && workspace.uid !== metadata.uid;
    if (isReplaced || metadata.deletionTimestamp) {
      throw new NotFoundError({ code: 404, reason: "NotFound", message: `workspace "${metadata.name}" was deleted` });
    }

    try {
      const created = await context.resources.create(kind, { name }, { ...spec, workspace: metadata.name }, options);
      this.endpoint.uid = created.metadata.uid;
    } catch (error) {
      if (options.exclusive || !(error instanceof AlreadyExistsError)) throw error;
      this.endpoint.uid = undefined;
    }
  }

  /** The operator makes that one, and the server has waited for it. */
  private get isDefaultShell(): boolean {
    return this.endpoint.kind === "Shell" && this.endpoint.name === this.blueprint?.workspace.name;
  }
}

/** Succeeds if the object is gone already, or another has taken its name. @internal */
export async function deleteObject(endpoint: Endpoint, options: CallOptions): Promise<void> {
  try {
    await endpoint.context.resources.delete(endpoint.kind, endpoint.name, endpoint.uid, options);
  } catch (error) {
    if (!(error instanceof NotFoundError || error instanceof ConflictError)) throw error;
  }
}
