// Generated from crds/agenttasks.ptyard.dev.yaml by `hack/sdk-typescript generate`. Do not edit.

export interface Tasks {
  AgentTaskSpec?: AgentTaskSpec;
  AgentTaskStatus?: AgentTaskStatus;
}
/**
 * What to do, how to check it, and where the result goes. Editing it runs nothing again.
 */
export interface AgentTaskSpec {
  /**
   * What it may spend on models, retries included. It needs a broker. Default: the template's.
   */
  budget?: {
    /**
     * A decimal number in quotes, in the currency of the broker's prices.
     */
    cost?: string;
    /**
     * Input and output together, with cached input.
     */
    tokens?: number;
  };
  /**
   * End the task, unless its push has been granted already.
   */
  cancel?: boolean;
  /**
   * Where a result that has passed goes. Default: it stays in the workspace.
   */
  deliver?: {
    /**
     * A branch in the repository of workingDir. It is never pushed by force.
     */
    branch: string;
    /**
     * Open a pull request for the branch. It needs a broker that names the forge.
     */
    pullRequest?: {
      /**
       * The branch to merge into. Default: the repository's default branch.
       */
      base?: string;
    };
    /**
     * The commit's subject and the pull request's title. Default: Task NAME.
     */
    title?: string;
  };
  /**
   * Default: 3.
   */
  maxAttempts?: number;
  /**
   * A higher one starts first. Default: 0.
   */
  priority?: number;
  /**
   * What the agent is asked to do.
   */
  prompt: string;
  /**
   * The WorkspaceTemplate that gives its sources, agent and broker, and in whose queue it waits.
   */
  template?: string;
  /**
   * How long a run may take, not counting time in the queue. Default: 4h.
   */
  timeout?: string;
  /**
   * A script for `sh -e` that ptyard runs after each attempt. If it fails, its output is the next prompt.
   */
  verify?: string;
  /**
   * Where the agent and verify run, relative to /workspace. Default: the path of the template's only source.
   */
  workingDir?: string;
}
/**
 * What the operator has observed. It never holds a prompt, output or what the agent said.
 */
export interface AgentTaskStatus {
  /**
   * How many attempts this run has begun.
   */
  attempts?: number;
  /**
   * The only boot of the sidecar that may begin the latest attempt. It is written before the prompt is sent.
   */
  bootId?: string;
  /**
   * The branch, once it has been pushed.
   */
  branch?: string;
  /**
   * The difference between the files and the commit at which the task began.
   */
  changes?: {
    /**
     * Lines that were removed.
     */
    deletions: number;
    /**
     * Files that were added, changed, renamed or deleted.
     */
    files: number;
    /**
     * Lines that were added.
     */
    insertions: number;
    /**
     * The same, for a column.
     */
    summary: string;
  };
  /**
   * The last commit that was pushed.
   */
  commit?: string;
  /**
   * Ready, Reconciling and Stalled; with a verdict, also Complete or Failed.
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
   * The one push that this run has been granted.
   */
  delivery?: {
    /**
     * The branch.
     */
    branch: string;
    /**
     * The commit whose tree has passed.
     */
    commit: string;
    /**
     * Where the branch was before. It is absent for a new branch.
     */
    onto?: string;
    /**
     * Whether the push is done.
     */
    pushed?: boolean;
    /**
     * The source's URL.
     */
    repository: string;
    /**
     * When it was granted.
     */
    since: string;
    /**
     * Whether verify has passed on its tree.
     */
    verified: boolean;
  };
  /**
   * The UID of a Workspace that this run does not go on with, since it starts afresh.
   */
  discardedWorkspace?: string;
  /**
   * When it got its verdict.
   */
  finishedAt?: string;
  /**
   * The generation of the spec that this describes.
   */
  observedGeneration?: number;
  /**
   * A summary; the conditions give the cause.
   */
  phase?: "Queued" | "Running" | "AwaitingPermission" | "Verifying" | "Succeeded" | "Failed" | "Cancelled";
  /**
   * The pull request's URL.
   */
  pullRequest?: string;
  /**
   * When this run joined the queue.
   */
  queuedAt?: string;
  /**
   * Why, in a word: such as Verified, Unverified, NoChanges, VerifyFailed, BudgetSpent, TimedOut, AgentFailed or PushRejected.
   */
  reason?: string;
  /**
   * The last value of the annotation ptyard.dev/restartedAt that was acted on.
   */
  restartedAt?: string;
  /**
   * 1, and one more after each retry.
   */
  run?: number;
  /**
   * The source that its workspace works in, as it was at the first attempt there.
   */
  source?: {
    /**
     * The repository's URL.
     */
    git: string;
    /**
     * Where it is cloned, relative to /workspace.
     */
    path: string;
  };
  /**
   * When it left the queue.
   */
  startedAt?: string;
  /**
   * True from a fresh retry to the next push: the files do not go on from what was pushed before.
   */
  startsOver?: boolean;
  /**
   * When the sidecar was told to stop, after a cancel or at the timeout.
   */
  stoppingSince?: string;
  /**
   * What its workspace has used, as counted at the broker, or else as the agent reports it.
   */
  usage?: {
    /**
     * As a decimal number, where the model has a price.
     */
    cost?: string;
    /**
     * Input and output together, with cached input.
     */
    totalTokens: number;
  };
  /**
   * The name of its Workspace and its AgentSession, once it has started.
   */
  workspace?: string;
}
