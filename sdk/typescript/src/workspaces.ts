import type { CallOptions } from "./call-options.js";
import type { TemplateResource } from "./collection.js";
import { type Context, Endpoint } from "./endpoint.js";
import { ForbiddenError, PtyardError } from "./errors.js";
import type { WorkspaceSpec } from "./generated/resources.js";
import type { Platform } from "./platform.js";
import { randomHex } from "./random.js";
import { isTransient } from "./retry.js";
import { deleteObject } from "./session.js";
import type { BaseWorkspace, ReadyOptions, WorkspaceResource } from "./workspace.js";

type AnyWorkspace = BaseWorkspace<unknown, unknown>;

/** The fields of a Workspace's spec, and how to create it. */
export interface CreateOptions extends WorkspaceSpec, ReadyOptions {
  /** Default: a generated one. Then `storage.whenDeleted` defaults to `Delete`, since nobody could adopt the volume. */
  name?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** Whether to wait until it is ready, and to delete it again if that fails. Default: true. */
  wait?: boolean;
}

export interface ListOptions extends CallOptions {
  labelSelector?: string;
}

/** The Workspaces of a namespace. These calls need a kubeconfig or a service account. */
export class Workspaces<Workspace extends AnyWorkspace> {
  /** @internal */
  constructor(
    private readonly context: Context,
    private readonly platform: Platform<Workspace, unknown, unknown>,
  ) {}

  /** Disposing of the result deletes the workspace. */
  async create(options: CreateOptions = {}): Promise<Workspace> {
    const { name, labels, annotations, wait = true, timeoutMs, signal, ...spec } = options;
    signal?.throwIfAborted();

    const isNamed = name !== undefined;
    const metadata = { name: name ?? `sdk-${randomHex(6)}`, labels, annotations };
    if (!isNamed && (await this.getsOwnClaim(spec, { signal }))) {
      spec.storage = { ...spec.storage, whenDeleted: spec.storage?.whenDeleted ?? "Delete" };
    }

    let workspace: Workspace;
    try {
      // Without the signal, since a delete could overtake a request that was abandoned.
      const resource = await this.context.resources.create<WorkspaceResource>("Workspace", metadata, spec);
      workspace = this.handle(resource, true);
    } catch (error) {
      // It may have been made all the same. A name that the caller chose could be someone else's.
      if (!isNamed && isTransient(error)) await this.delete(metadata.name).catch(() => {});
      throw error;
    }

    try {
      signal?.throwIfAborted();
      if (wait) await workspace.waitReady({ timeoutMs, signal });
    } catch (error) {
      await discard(workspace, error);
      throw error;
    }
    return workspace;
  }

  /** Disposing of the result leaves the workspace alone. */
  async get(name: string, options: CallOptions = {}): Promise<Workspace> {
    const resource = await this.context.resources.get<WorkspaceResource>("Workspace", name, options);
    return this.handle(resource, false);
  }

  async list(options: ListOptions = {}): Promise<Workspace[]> {
    const resources = await this.context.resources.list<WorkspaceResource>("Workspace", options.labelSelector, options);
    return resources.map((resource) => this.handle(resource, false));
  }

  /** It is no error if there is none of that name. */
  async delete(name: string, options: CallOptions = {}): Promise<void> {
    await deleteObject(new Endpoint(this.context, "Workspace", name), options);
  }

  /** Setting `whenDeleted` chooses a claim that ptyard makes, so it must not override a template's other choice. */
  private async getsOwnClaim({ storage, template }: WorkspaceSpec, options: CallOptions): Promise<boolean> {
    if (hasOtherVolume(storage)) return false;
    if (template === undefined || storage?.size || storage?.storageClassName || storage?.whenDeleted) return true;

    try {
      const { spec } = await this.context.resources.get<TemplateResource>("WorkspaceTemplate", template, options);
      return !hasOtherVolume(spec.workspace?.storage);
    } catch (error) {
      // For a caller who may not read templates, a cold start is better than a volume that is left behind.
      if (error instanceof ForbiddenError) return true;
      throw error;
    }
  }

  private handle(resource: WorkspaceResource, isOwned: boolean): Workspace {
    const { name, uid } = resource.metadata;
    return this.platform.workspace(new Endpoint(this.context, "Workspace", name, uid), resource, isOwned);
  }
}

function hasOtherVolume(storage: WorkspaceSpec["storage"]): boolean {
  return Boolean(storage?.ephemeral || storage?.existingClaim);
}

async function discard(workspace: AnyWorkspace, failure: unknown): Promise<void> {
  try {
    await workspace.delete();
  } catch (error) {
    const message = `workspace "${workspace.name}" did not get ready, and is left behind: ${String(error)}`;
    throw new PtyardError(message, { cause: failure });
  }
}
