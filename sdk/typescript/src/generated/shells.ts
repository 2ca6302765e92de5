// Generated from crds/shells.ptyard.dev.yaml by `hack/sdk-typescript generate`. Do not edit.

export interface Shells {
  ShellSpec?: ShellSpec;
  ShellStatus?: ShellStatus;
}
/**
 * What runs in the terminal. Changes to workingDir, env, record and the size apply to the next session.
 */
export interface ShellSpec {
  /**
   * The starting width. Default: 80.
   */
  cols?: number;
  /**
   * A program and its arguments. It cannot be changed. Default: an interactive shell ($SHELL, else bash, else sh).
   *
   * @minItems 1
   * @maxItems 1024
   */
  command?: string[];
  /**
   * Variables on top of the workspace's. TERM is xterm-256color unless set.
   *
   * @maxItems 256
   */
  env?: {
    /**
     * The variable's name.
     */
    name: string;
    /**
     * Its value, taken literally.
     */
    value?: string;
  }[];
  /**
   * Keep each session's output on the volume as an asciicast recording. Input is not recorded.
   */
  record?: boolean;
  /**
   * Default: Never for a command that is no service, and otherwise Always. A Never command runs at most once.
   */
  restartPolicy?: "Always" | "OnFailure" | "Never";
  /**
   * The starting height. Default: 24.
   */
  rows?: number;
  /**
   * Run the command whenever the workspace is awake, without waking it, keeping it awake or holding back an eviction. It cannot be changed.
   */
  service?: boolean;
  /**
   * End the process tree and start no other.
   */
  stopped?: boolean;
  /**
   * Delete the Shell this long after it has finished for good.
   */
  ttlSecondsAfterFinished?: number;
  /**
   * The starting directory, relative to /workspace.
   */
  workingDir?: string;
  /**
   * The Workspace that it runs in. It cannot be changed.
   */
  workspace: string;
}
/**
 * What the sidecar has reported. It never holds output, command text or environment values.
 */
export interface ShellStatus {
  /**
   * The only boot of the sidecar that may start this session.
   */
  bootId?: string;
  /**
   * Whether a command is running.
   */
  busy?: boolean;
  /**
   * How many clients are attached or watching.
   */
  clients?: number;
  /**
   * Ready, Reconciling and Stalled; for a command that is not restarted, also Complete or Failed.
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
   * The process's directory, or its last one.
   */
  cwd?: string;
  /**
   * Its exit code: 128 plus the number of a signal that ended it. Absent where it is not known.
   */
  exitCode?: number;
  /**
   * When it ended, or was found to be lost.
   */
  finishedAt?: string;
  /**
   * The same as a sentence.
   */
  message?: string;
  /**
   * The generation of the spec that this describes.
   */
  observedGeneration?: number;
  /**
   * Its place among the workspace's shells, in order of creation.
   */
  ordinal?: number;
  /**
   * A summary; the conditions give the cause.
   */
  phase?: "Pending" | "Running" | "Exited" | "Stopped" | "Suspended" | "Lost" | "Failed";
  /**
   * The process id in the pod.
   */
  pid?: number;
  /**
   * The pod that the session was given to.
   */
  podUid?: string;
  /**
   * Up to ten earlier sessions, newest first.
   */
  previous?: {
    /**
     * Its last directory.
     */
    cwd?: string;
    /**
     * Its exit code, if that is known.
     */
    exitCode?: number;
    /**
     * When it ended.
     */
    finishedAt?: string;
    /**
     * Exited, Lost or Failed.
     */
    phase: "Pending" | "Running" | "Exited" | "Stopped" | "Suspended" | "Lost" | "Failed";
    /**
     * Why it was lost, was stopped or could not start.
     */
    reason?: string;
    /**
     * The session's id.
     */
    sessionId: string;
    /**
     * The signal that ended it.
     */
    signal?: string;
    /**
     * When it started.
     */
    startedAt?: string;
  }[];
  /**
   * Why it was lost, was stopped or could not start, as one word.
   */
  reason?: string;
  /**
   * The last value of the annotation ptyard.dev/restartedAt that was acted on.
   */
  restartedAt?: string;
  /**
   * How many sessions came before this one.
   */
  restarts?: number;
  /**
   * Names one process for good. It is written before the process starts.
   */
  sessionId?: string;
  /**
   * The signal that ended it, such as SIGKILL.
   */
  signal?: string;
  /**
   * When the process started.
   */
  startedAt?: string;
}
