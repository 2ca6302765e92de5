import type { Command } from "./command-log";
import type { Tool } from "./items";

export interface Outcome {
  state: "waiting" | "running" | "succeeded" | "failed" | "unknown";
  label: string;
}

const failed = (label: string): Outcome => ({ state: "failed", label });

/** How a tool call stands. `isLive` is whether a pod answers for the conversation. */
export function outcomeOf({ call, asks, answers }: Tool, command: Command | undefined, isLive: boolean): Outcome {
  const answer = answers.at(-1);
  if (asks.length > 0) {
    return isLive ? { state: "waiting", label: "Needs approval" } : { state: "unknown", label: "Never answered" };
  }
  if (answer?.outcome === "denied") return failed("Denied");
  if (answer?.outcome === "withdrawn" && call.status !== "completed") return { state: "unknown", label: "Never ran" };

  // The log knows more than the agent, and a command may outlast its call.
  const end = command?.end;
  if (command && !end) return { state: "running", label: "Running" };
  if (end?.stopped === "interrupted") return failed(`Interrupted, exit code ${end.exitCode}`);
  if (end?.stopped) return failed(end.stopped === "lost" ? "Lost" : "Cancelled");

  const exitCode = end?.exitCode ?? call.exitCode;
  if (exitCode === null) return failed("Stopped");
  if (exitCode !== undefined && exitCode !== 0) return failed(`Exit code ${exitCode}`);
  if (call.status === "failed") return failed("Failed");
  if (exitCode === 0) return { state: "succeeded", label: "Exit code 0" };

  if (call.status === "completed") {
    // Agents call a command completed whatever its exit code was.
    return call.kind === "execute" ? { state: "unknown", label: "Ended" } : { state: "succeeded", label: "Done" };
  }
  const isOpen = call.status === "pending" || call.status === "in_progress";
  return isOpen && isLive ? { state: "running", label: "Running" } : { state: "unknown", label: "Unfinished" };
}
