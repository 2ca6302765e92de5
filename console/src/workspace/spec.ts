// What the operator makes of a Workspace's spec. It mirrors `Resolved` and `PodDigest::own` in operator/src.

import type { WorkspaceSpec } from "@ptyard/sdk/web";
import { isEqual } from "./json";

export type Storage = NonNullable<WorkspaceSpec["storage"]>;

/** The specs that a namespace's templates give, by name. Absent if they could not be read. */
export type Templates = Map<string, WorkspaceSpec> | undefined;

/** What lies beneath a spec's own fields. Absent if its template is missing or could not be read. */
export function inheritedBy(spec: WorkspaceSpec, templates: Templates): WorkspaceSpec | undefined {
  return spec.template === undefined ? {} : templates?.get(spec.template);
}

/** The parts of a template that still apply, given what the workspace chooses itself. */
export function applicable(inherited: WorkspaceSpec, own: WorkspaceSpec): WorkspaceSpec {
  return {
    ...inherited,
    storage: applicableStorage(inherited.storage ?? {}, own.storage ?? {}),
    agent: applicableAgent(inherited.agent ?? {}, own.agent ?? {}),
    dotfiles: own.dotfiles ? undefined : inherited.dotfiles,
  };
}

export function asksForOwnClaim({ size, storageClassName, whenDeleted }: Storage): boolean {
  return (size ?? storageClassName ?? whenDeleted) !== undefined;
}

function applicableStorage(inherited: Storage, own: Storage): Storage {
  if (own.existingClaim !== undefined || own.ephemeral) return {};
  if (asksForOwnClaim(own)) return { ...inherited, existingClaim: undefined, ephemeral: undefined };
  return inherited;
}

type Agent = NonNullable<WorkspaceSpec["agent"]>;

function applicableAgent(inherited: Agent, own: Agent): Agent {
  if (own.name) {
    const inheritedName = inherited.name ?? (inherited.command ? undefined : "opencode");
    return { ...inherited, command: undefined, config: inheritedName === own.name ? inherited.config : undefined };
  }
  if (own.command && inherited.name) return { ...inherited, name: undefined, config: undefined };
  return inherited;
}

/** The storage that applies. Absent if that depends on a template that could not be read. */
export function storageOf(spec: WorkspaceSpec, templates: Templates): Storage | undefined {
  const own = spec.storage ?? {};
  const inherited = inheritedBy(spec, templates);
  if (inherited) return { ...applicableStorage(inherited.storage ?? {}, own), ...own };

  const isSettled = own.existingClaim !== undefined || own.ephemeral || own.whenDeleted !== undefined;
  return isSettled ? own : undefined;
}

/** The form of storage that a new pod gets. With neither member, it is a claim that ptyard makes. */
export interface Volume {
  existingClaim?: string;
  ephemeral: boolean;
}

/** Absent if that depends on a template that could not be read. */
export function volumeOf(spec: WorkspaceSpec, templates: Templates): Volume | undefined {
  const storage = asksForOwnClaim(spec.storage ?? {}) ? spec.storage : storageOf(spec, templates);
  return storage && { existingClaim: storage.existingClaim, ephemeral: storage.ephemeral === true };
}

/** The Workspace's own values that only a new pod can apply, under the names that a warning gives them. */
function podMembers(spec: WorkspaceSpec): Record<string, unknown> {
  const repositories = [...(spec.sources ?? []), spec.dotfiles];
  const secrets = repositories.flatMap((repository) => repository?.secretRef?.name ?? []);

  return {
    "the template": spec.template,
    "the image": spec.image,
    "the environment": [spec.env, spec.envFrom],
    "the resources": spec.resources,
    "the pod template": spec.podTemplate,
    "the broker": spec.broker,
    "the agent": spec.agent?.name,
    "the form of storage": [spec.storage?.existingClaim, spec.storage?.ephemeral === true],
    "the repositories' Secrets": [...new Set(secrets)].sort(),
  };
}

/** The changes for which the operator replaces the pod. Without any, the pod stays. */
export function podChanges(before: WorkspaceSpec, after: WorkspaceSpec): string[] {
  const from = podMembers(before);
  const to = podMembers(after);
  return Object.keys(from).filter((name) => !isEqual(from[name], to[name]));
}
