import type { CallOptions } from "./call-options.js";
import type { Endpoint } from "./endpoint.js";
import { ConflictError, PtyardError } from "./errors.js";
import type { ConversationState, Decision, Permission } from "./generated/wire.js";

/** The kinds of option to choose, the better first. */
const ALLOW = ["allow_once", "allow_always"];
const REJECT = ["reject_once", "reject_always"];

/** The agent's request for permission. The first answer wins, and the workspace's policy may have given one already. */
export interface Approval extends Permission {
  /** Resolves to false if it had been answered or withdrawn. */
  approve(options?: CallOptions): Promise<boolean>;
  /** Resolves to false if it had been answered, perhaps with a yes, or withdrawn. */
  deny(options?: CallOptions): Promise<boolean>;
}

/** @internal */
export function toApproval(endpoint: Endpoint, permission: Permission): Approval {
  // They are not enumerable, so an event can still be logged, cloned and sent on as plain data.
  const methods = {
    approve: { value: (options: CallOptions = {}) => decide(endpoint, permission, ALLOW, options) },
    deny: { value: (options: CallOptions = {}) => decide(endpoint, permission, REJECT, options) },
  };
  return Object.defineProperties({ ...permission }, methods) as Approval;
}

async function decide(
  endpoint: Endpoint,
  permission: Permission,
  kinds: string[],
  { signal }: CallOptions,
): Promise<boolean> {
  const offered = permission.options ?? [];
  const [option] = kinds.flatMap((kind) => offered.filter((option) => option.kind === kind));
  if (!option) throw new PtyardError(`the agent offers no option of the kind ${kinds.join(" or ")}`);

  const json: Decision = { id: permission.id, optionId: option.optionId };
  try {
    await endpoint.call<ConversationState>("POST", "exec/permission", { json, signal });
    return true;
  } catch (error) {
    if (error instanceof ConflictError && error.reason === "Conflict") return false;
    throw error;
  }
}
