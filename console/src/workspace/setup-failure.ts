// Why a workspace's clone or setup failed, and what mends it. The condition only has git's exit code; the log has the cause.

import { condition, summary, type Workspace } from "../api/resources";

export interface Diagnosis {
  cause: string;
  remedy: string;
}

const SETUP_REASONS = ["CloneFailed", "SetupFailed", "DotfilesFailed"] as const;

export type SetupReason = (typeof SETUP_REASONS)[number];

export const SETUP_HEADLINES: Record<SetupReason, string> = {
  CloneFailed: "A repository could not be cloned",
  SetupFailed: "The setup failed",
  DotfilesFailed: "The dotfiles could not be installed",
};

export function setupFailure(workspace: Workspace): SetupReason | undefined {
  const reason = condition(workspace, "Stalled")?.reason;
  return SETUP_REASONS.find((it) => it === reason);
}

/** A URL can hold a password. */
export function withoutCredentials(url: string): string {
  return url.replace(/\/\/[^/]*@/, "//");
}

/** What git and ssh print. The first that matches counts, since ssh's own line comes with a vaguer one of git's. */
const GIT_ERRORS: (Diagnosis & { pattern: RegExp })[] = [
  {
    pattern: /could not read (Username|Password)/,
    cause: "The git server wants credentials (unauthorized).",
    remedy: "Name a Secret that has them. If the repository is public, check its address.",
  },
  {
    pattern: /Authentication failed|Permission denied \(|returned error: 40[13]/,
    cause: "The git server refused the credentials (unauthorized).",
    remedy: "Name a Secret whose credentials may read this repository.",
  },
  {
    pattern: /repository( '.*')? not found|does not appear to be a git repository|returned error: 404/i,
    cause: "The git server has no such repository (not found).",
    remedy: "Correct its address. Some servers also say this of a private repository that the Secret may not read.",
  },
  {
    pattern: /Host key verification failed/,
    cause: "The git server's host key is not known.",
    remedy: "Name a Secret that has an identity, and this server in its known_hosts.",
  },
  {
    pattern: /certificate verif|SSL certificate problem|SSL: certificate/i,
    cause: "The git server's certificate is not trusted.",
    remedy: "Name a Secret that has the server's authority as ca.crt.",
  },
  {
    pattern: /Could not resolve host|Failed to connect|Connection (refused|timed out)/i,
    cause: "The git server cannot be reached from the workspace.",
    remedy: "Check the host in its address.",
  },
];

/** The log has every try, each after a note of the sidecar's. The very last may be under way, with no error yet. */
function lastFailedTry(log: string): string {
  return log.split(/^\[ptyard\] /m).findLast((part) => /^fatal: /m.test(part)) ?? "";
}

export function diagnose(workspace: Workspace, log: string): Diagnosis {
  const message = summary(workspace).replace(/^(sources\[\d+\]|dotfiles): /, "");
  const asReported = `${message.charAt(0).toUpperCase()}${message.slice(1)}.`;

  // An error of git's in the log is an earlier try's, unless git is what failed this time.
  if (message.startsWith("git ")) {
    const output = lastFailedTry(log);
    const known = GIT_ERRORS.find(({ pattern }) => pattern.test(output));
    if (known) return { cause: known.cause, remedy: known.remedy };
  }

  const remedy = "Mend it in the settings, or in a terminal.";
  return { cause: asReported, remedy };
}

/** The address of the source that could not be cloned, unless it is a template's. */
export function failedRepository(workspace: Workspace): string | undefined {
  const index = /^sources\[(\d+)\]/.exec(summary(workspace))?.[1];
  const url = index === undefined ? undefined : workspace.spec.sources?.[Number(index)]?.git;
  return url && withoutCredentials(url);
}
