import type { Conversation } from "@ptyard/sdk/web";
import type { AgentSession } from "../api/resources";
import type { Right, Verdict } from "../state/rights";

/** What the items of a transcript need in order to act. */
export interface Controls {
  conversation: Conversation;
  /** Whether the person has `execRight`. */
  verdict: Verdict;
  /** Whether a pod answers. Without one nothing runs, and nothing can be answered or stopped. */
  isLive: boolean;
}

/** It covers prompts, approvals, cancels and interrupts. */
export function execRight({ metadata }: AgentSession): Right {
  const { namespace, name } = metadata;
  return { verb: "create", resource: "agentsessions", subresource: "exec", namespace, name };
}
