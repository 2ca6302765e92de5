// How a terminal's session ended, in words. It is read from the Shell's status, so it outlasts a reload.

import type { AttachEnd } from "@ptyard/sdk/web";
import type { Session, Shell } from "../api/resources";
import type { Tone } from "../status";
import { messageOf } from "../text";

export interface Ending {
  sessionId: string;
  /** False once another session has taken its place. */
  isCurrent: boolean;
  finishedAt: string;
  /** What follows "The session", such as "exited with code 3". */
  what: string;
  tone: Tone;
}

/** Ends that a person or a timer asked for. */
const ROUTINE = new Map([
  ["Sleeping", "the workspace went to sleep"],
  ["Suspended", "the workspace was suspended"],
  ["Expired", "the workspace expired"],
  ["Restarted", "the workspace was restarted"],
]);

const LOSSES = new Map([
  ["PodDeleted", "the pod was deleted"],
  ["Evicted", "the pod was evicted"],
  ["OOMKilled", "the container ran out of memory"],
  ["Replaced", "the pod was replaced after an edit"],
  ["PodEnded", "the pod ended"],
  ["ContainerEnded", "the container ended"],
]);

/** The latest session that has ended, which is the current one or the one before it. */
export function lastEnding({ status = {} }: Shell): Ending | undefined {
  const isCurrent = status.finishedAt !== undefined;
  const session: Partial<Session> | undefined = isCurrent ? status : status.previous?.[0];
  if (!session?.sessionId || !session.finishedAt) return undefined;

  return { sessionId: session.sessionId, isCurrent, finishedAt: session.finishedAt, ...describeSession(session) };
}

function describeSession({
  phase,
  exitCode,
  signal,
  reason = "Unknown",
}: Partial<Session>): Pick<Ending, "what" | "tone"> {
  if (reason === "Stopped") return { what: "was stopped", tone: "quiet" };
  if (exitCode !== undefined)
    return { what: describeExit(exitCode, signal), tone: exitCode === 0 ? "quiet" : "attention" };
  if (phase === "Failed") return { what: `could not start (${reason})`, tone: "attention" };

  const routine = ROUTINE.get(reason);
  if (routine) return { what: `ended because ${routine}`, tone: "quiet" };
  return {
    what: `was lost because ${LOSSES.get(reason) ?? `its pod or sidecar stopped (${reason})`}`,
    tone: "attention",
  };
}

function describeExit(exitCode: number | null, signal: string | undefined): string {
  if (signal) return `was ended by ${signal}`;
  return exitCode === null ? "exited" : `exited with code ${exitCode}`;
}

/** What the stream itself says, which comes before the status does. */
export function describeEnd(end: AttachEnd): string {
  switch (end.reason) {
    case "exited":
      return `The session ${describeExit(end.exitCode, end.signal)}.`;
    case "lost":
      return "The session is gone.";
    case "revoked":
      return "Your access to this terminal was revoked.";
    case "closed":
      return "This terminal was closed.";
    case "failed":
      return `The connection to this terminal failed: ${messageOf(end.error)}`;
  }
}
