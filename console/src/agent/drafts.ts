// What a person has typed for a conversation and not sent.

import type { AgentSession } from "../api/resources";
import { hasText, parseComments } from "../review/comment";
import { draftKeys, readDraft, writeDraft } from "../state/drafts";
import { count } from "../text";
import { parseOutbox } from "./outbox";

type Field = "prompt" | "outbox" | "comments" | "note" | "batch";

/** By UID, since names are used again: by the next `chat-1`, and by a task's fresh retry. */
const prefix = ({ metadata }: AgentSession) => `conversation/${metadata.uid}/`;

export const draftKey = (session: AgentSession, field: Field): string => prefix(session) + field;

/** A sentence for each thing that `discardDrafts` would discard. */
export function unsentWork(session: AgentSession | undefined): string[] {
  if (!session) return [];
  const read = (field: Field) => readDraft(draftKey(session, field));
  const prompts = parseOutbox(read("outbox")).length;
  const comments = parseComments(read("comments")).filter(hasText).length;

  const losses: string[] = [];
  if (read("prompt").trim()) losses.push("The prompt that you have typed and not sent.");
  if (prompts > 0) losses.push(`${count(prompts, "prompt")} of yours that may not have arrived.`);
  if (comments > 0) losses.push(`${count(comments, "review comment")} that you have not sent.`);
  if (read("note").trim()) losses.push("Your review's note, which you have not sent.");
  return losses;
}

export function discardDrafts(session: AgentSession | undefined): void {
  if (!session) return;
  for (const key of draftKeys(prefix(session))) writeDraft(key, "");
}
