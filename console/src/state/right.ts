// One RBAC right, and how to tell a person that they lack it.

export interface Right {
  verb: string;
  /** By default `connect.ptyard.dev` if there is a subresource, and `ptyard.dev` if not. The core group is "". */
  group?: string;
  resource: string;
  subresource?: string;
  namespace: string;
  name?: string;
}

export interface Verdict {
  /** Absent until the cluster has answered. */
  allowed: boolean | undefined;
  /** A sentence that says which right is missing. */
  reason?: string;
}

/** The right as an access review's `resourceAttributes`. Equal rights give equal JSON. */
export function attributesOf(right: Right): Right {
  const { verb, resource, subresource, namespace, name } = right;
  const group = right.group ?? (subresource ? "connect.ptyard.dev" : "ptyard.dev");
  return { verb, group, resource, subresource, namespace, name };
}

/** Rights to a workspace's routes. Those of `proxy` serve its files and ports. */
export function workspaceRights(
  namespace: string,
  name: string,
  subresource: "proxy" | "preview" | "exec",
  verbs: string[],
): Right[] {
  return verbs.map((verb) => ({ verb, resource: "workspaces", subresource, namespace, name }));
}

const NOUNS: Record<string, string> = {
  workspaces: "workspace",
  shells: "terminal",
  agentsessions: "conversation",
  agenttasks: "task",
  accessbrokers: "broker",
  workspacetemplates: "template",
  persistentvolumeclaims: "volume",
};

const VERBS: Record<string, string> = { get: "read", watch: "list", patch: "change", update: "change" };

const SESSION_VERBS: Record<string, string> = { log: "read", preview: "open previews of" };

export function explainDenial({ verb, resource, subresource, namespace, name }: Right): string {
  const noun = NOUNS[resource] ?? "object";
  const object = name ? `this ${noun}` : `${noun}s`;
  const action = subresource ? (SESSION_VERBS[subresource] ?? "use") : (VERBS[verb] ?? verb);
  const target = subresource ? `${resource}/${subresource}` : resource;
  return `You may not ${action} ${object}. That needs the right to ${verb} ${target} in ${namespace || "all namespaces"}.`;
}

/** One denial settles it, even while other answers are missing. */
export function allOf(verdicts: Verdict[]): Verdict {
  const denied = verdicts.find((it) => it.allowed === false);
  const pending = verdicts.find((it) => it.allowed === undefined);
  return denied ?? pending ?? { allowed: true };
}

export function anyOf(verdicts: Verdict[]): Verdict {
  const granted = verdicts.find((it) => it.allowed === true);
  const pending = verdicts.find((it) => it.allowed === undefined);
  return granted ?? pending ?? verdicts[0] ?? { allowed: false };
}
