// The fields of ptyard's resources that the console reads. api/src has them all.

export interface Condition {
  type: string;
  status: string;
  reason: string;
  message: string;
  lastTransitionTime: string;
}

export interface Resource<Spec = unknown, Status = unknown> {
  metadata: { namespace: string; name: string; uid: string; creationTimestamp: string };
  spec: Spec;
  status?: Partial<Status> & { conditions?: Condition[] };
}

export interface WorkspaceSpec {
  template?: string;
  image?: string;
  sources?: { git: string; ref?: string }[];
  storage?: { size?: string; ephemeral?: boolean };
  suspend?: boolean;
  idleTimeout?: string;
  ttl?: string;
}

export type Workspace = Resource<
  WorkspaceSpec,
  {
    phase: "Pending" | "Running" | "Sleeping" | "Suspended" | "Expired" | "Failed";
    pod: string;
    bootId: string;
    volumeClaim: string;
    lastUsedAt: string;
    lastTermination: string;
    filesDeleted: boolean;
    agent: { phase: string; restarts: number };
  }
>;

export interface Session {
  sessionId: string;
  phase: "Pending" | "Running" | "Exited" | "Stopped" | "Suspended" | "Lost" | "Failed";
  exitCode?: number;
  signal?: string;
  startedAt?: string;
}

export type Shell = Resource<
  { workspace: string; command?: string[]; record?: boolean; stopped?: boolean },
  Session & { cwd: string; busy: boolean; clients: number; previous: Session[] }
>;

export type AgentSession = Resource<
  { workspace: string; prompt?: string },
  {
    phase: "Pending" | "Idle" | "Working" | "AwaitingPermission" | "Suspended" | "Failed";
    turns: number;
    usage: { totalTokens: number; partial?: boolean };
    lastProgressAt: string;
    lastStopReason: string;
    pendingPermissions: { id: string; kind: string; since: string }[];
  }
>;

export type Kind = "Workspace" | "Shell" | "AgentSession";

const plural = (kind: string) => `${kind.toLowerCase()}s`;

export const collectionUrl = (kind: Kind | "WorkspaceTemplate", namespace: string) =>
  `/apis/ptyard.dev/v1alpha1/namespaces/${encodeURIComponent(namespace)}/${plural(kind)}`;

export const resourceUrl = (kind: Kind, { metadata }: Resource) =>
  `${collectionUrl(kind, metadata.namespace)}/${metadata.name}`;

/** Where an object's routes of the session API start. */
export const sessionUrl = (kind: Kind, { metadata }: Resource) =>
  `/apis/connect.ptyard.dev/v1alpha1/namespaces/${metadata.namespace}/${plural(kind)}/${metadata.name}`;

export const condition = (object: Resource, type: string) => object.status?.conditions?.find((it) => it.type === type);

export const summary = (object: Resource) => condition(object, "Ready")?.message ?? "The operator has not seen it yet.";

/** `demo.build` is `build` within the workspace `demo`. */
export function shortName({ metadata, spec }: Shell | AgentSession): string {
  return metadata.name.startsWith(`${spec.workspace}.`)
    ? metadata.name.slice(spec.workspace.length + 1)
    : metadata.name;
}

/** The first of `stem-1`, `stem-2` and so on that is not taken. */
export function freeName(stem: string, taken: (Shell | AgentSession)[]): string {
  const names = new Set(taken.map(shortName));
  let number = 1;
  while (names.has(`${stem}-${number}`)) number++;
  return `${stem}-${number}`;
}
