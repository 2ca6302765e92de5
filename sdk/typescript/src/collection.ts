import type { CallOptions } from "./call-options.js";
import type { AccessBrokerSpec, AccessBrokerStatus } from "./generated/brokers.js";
import type { WorkspaceTemplateSpec, WorkspaceTemplateStatus } from "./generated/templates.js";
import type { Kind, Resource, Resources } from "./resources.js";
import type { ListOptions } from "./workspaces.js";

export type TemplateResource = Resource<WorkspaceTemplateSpec, WorkspaceTemplateStatus>;
export type BrokerResource = Resource<AccessBrokerSpec, AccessBrokerStatus>;

/** A namespace's objects of a kind that has no session routes. */
export class Collection<T extends Resource> {
  /** @internal */
  constructor(
    private readonly resources: Resources,
    private readonly kind: Kind,
  ) {}

  get(name: string, options: CallOptions = {}): Promise<T> {
    return this.resources.get(this.kind, name, options);
  }

  list(options: ListOptions = {}): Promise<T[]> {
    return this.resources.list(this.kind, options.labelSelector, options);
  }
}
