import type { Attempt } from "@ptyard/sdk/web";
import type { State } from "../status";

/** `isCurrent` is false once the task has moved on, when the records of an attempt that has no end never will. */
export function attemptState(attempt: Attempt, isCurrent: boolean): State {
  switch (attempt.state) {
    case "Working":
    case "Verifying":
      return isCurrent ? { label: attempt.state, tone: "active" } : { label: "No end on record", tone: "attention" };
    case "Verified":
      return { label: "Verify passed", tone: "good" };
    case "Unverified":
      return { label: "Not verified", tone: "quiet" };
    case "VerifyFailed":
      if (!attempt.verifyExitCode) return { label: "Verify kept changing files", tone: "bad" };
      return { label: `Verify exited with ${attempt.verifyExitCode}`, tone: "bad" };
    case "TurnFailed":
      if (attempt.stopReason === "cancelled") return { label: "Turn cancelled", tone: "quiet" };
      return { label: `Turn ended: ${attempt.stopReason ?? "unknown"}`, tone: "bad" };
    case "Stopped":
      return { label: "Stopped", tone: "quiet" };
    case "Lost":
      return { label: "Lost with the pod", tone: "bad" };
    default:
      return { label: "Failed", tone: "bad" };
  }
}
