import { type Approval, toApproval } from "./approvals.js";
import type { Endpoint } from "./endpoint.js";
import type { HistoryEntry } from "./generated/wire.js";

type Request = Extract<HistoryEntry, { type: "permissionRequested" }>;

/** An entry of a history, in which a request for permission can be answered. */
export type HistoryEvent = Exclude<HistoryEntry, Request> | (Omit<Request, "permission"> & { permission: Approval });

/** @internal */
export function toEvent(endpoint: Endpoint, entry: HistoryEntry): HistoryEvent {
  if (entry.type !== "permissionRequested") return entry;
  return { ...entry, permission: toApproval(endpoint, entry.permission) };
}

/** The piece of the agent's message that an event holds, or "" for any other event. */
export function messageText(event: HistoryEvent): string {
  if (event.type !== "update") return "";

  const update = event.update as { sessionUpdate?: unknown; content?: { text?: unknown } } | null;
  const text = update?.sessionUpdate === "agent_message_chunk" ? update.content?.text : undefined;
  return typeof text === "string" ? text : "";
}
