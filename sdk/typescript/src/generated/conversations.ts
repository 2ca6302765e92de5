// Generated from crds/agentsessions.ptyard.dev.yaml by `hack/sdk-typescript generate`. Do not edit.

export interface Conversations {
  AgentSessionSpec?: AgentSessionSpec;
  AgentSessionStatus?: AgentSessionStatus;
}
/**
 * Where the conversation is held and how it begins. It cannot be changed.
 */
export interface AgentSessionSpec {
  /**
   * A first turn. It is sent at most once.
   */
  prompt?: string;
  /**
   * The agent's directory, relative to /workspace.
   */
  workingDir?: string;
  /**
   * The Workspace whose agent holds the conversation.
   */
  workspace: string;
}
/**
 * What the sidecar has reported. It never holds prompts or what the agent said.
 */
export interface AgentSessionStatus {
  /**
   * The agent's own id for the conversation.
   */
  acpSessionId?: string;
  /**
   * Ready, Reconciling and Stalled; with a spec.prompt, also Complete or Failed.
   *
   * Items: Condition contains details for one aspect of the current state of this API Resource.
   */
  conditions?: {
    /**
     * lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
     */
    lastTransitionTime: string;
    /**
     * message is a human readable message indicating details about the transition. This may be an empty string.
     */
    message: string;
    /**
     * observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
     */
    observedGeneration?: number;
    /**
     * reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
     */
    reason: string;
    /**
     * status of the condition, one of True, False, Unknown.
     */
    status: string;
    /**
     * type of condition in CamelCase or in foo.example.com/CamelCase.
     */
    type: string;
  }[];
  /**
   * When the agent last sent anything.
   */
  lastProgressAt?: string;
  /**
   * One of ACP's stop reasons, or error, timeout, budget or lost.
   */
  lastStopReason?: string;
  /**
   * The generation of the spec that this describes.
   */
  observedGeneration?: number;
  /**
   * Tool calls that wait for a decision.
   */
  pendingPermissions?: {
    /**
     * For `ptyard agent approve` and `deny`.
     */
    id: string;
    /**
     * The ACP tool kind.
     */
    kind: string;
    /**
     * When the agent asked.
     */
    since: string;
  }[];
  /**
   * A summary; the conditions give the cause.
   */
  phase?: "Pending" | "Idle" | "Working" | "AwaitingPermission" | "Suspended" | "Failed";
  /**
   * The turn of spec.prompt.
   */
  prompt?: {
    /**
     * The only boot of the sidecar that may send it.
     */
    bootId: string;
    /**
     * Why it failed.
     */
    error?: string;
    /**
     * The turn's id. It is written before the prompt is sent.
     */
    id: string;
    /**
     * The pod that it was given to.
     */
    podUid: string;
    /**
     * Set once the turn has ended.
     */
    stopReason?: string;
  };
  /**
   * The last value of the annotation ptyard.dev/restartedAt that was acted on.
   */
  restartedAt?: string;
  /**
   * How many turns have ended.
   */
  turns?: number;
  /**
   * Tokens and cost, summed over the conversation's model calls.
   */
  usage?: {
    /**
     * In US dollars, as a decimal number, where the agent reports a cost.
     */
    cost?: string;
    /**
     * Tokens sent to the model.
     */
    inputTokens: number;
    /**
     * Tokens that the model produced.
     */
    outputTokens: number;
    /**
     * True if some use is known to be missing, as after a turn that was cut short.
     */
    partial?: boolean;
    /**
     * All tokens, with those that were cached.
     */
    totalTokens: number;
  };
}
