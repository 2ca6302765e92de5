// A send that failed may still have arrived. So its id is kept beside the draft, and the same text goes again under the
// same id, which the server runs once.

import type { Conversation } from "@ptyard/sdk/web";
import type { AgentSession } from "../api/resources";
import { readDraft, writeDraft } from "../state/drafts";

interface Unconfirmed {
  id: string;
  text: string;
}

export const draftKey = ({ metadata }: AgentSession, field: "prompt" | "comments"): string =>
  `agent/${metadata.namespace}/${metadata.name}/${field}`;

const sentKey = (key: string) => `${key}/sent`;

/** The last send from a field, unless it is known to have arrived. */
export function unconfirmedSend(key: string): Unconfirmed | undefined {
  const stored = readDraft(sentKey(key));
  const end = stored.indexOf(" ");
  return end < 0 ? undefined : { id: stored.slice(0, end), text: stored.slice(end + 1) };
}

/** Clears the draft of a prompt that has arrived, unless it has been edited since. */
export function confirmSend(key: string, id: string): void {
  const sent = unconfirmedSend(key);
  if (sent?.id !== id) return;

  const draft = readDraft(key);
  writeDraft(sentKey(key), "");
  if (draft === sent.text) writeDraft(key, "");
}

export async function sendOnce(conversation: Conversation, key: string, text: string): Promise<void> {
  const earlier = unconfirmedSend(key);
  const id = earlier?.text === text ? earlier.id : crypto.randomUUID();
  writeDraft(sentKey(key), `${id} ${text}`);

  await conversation.prompt(text, { id });
  confirmSend(key, id);
}

export function discardDraft(key: string): void {
  writeDraft(key, "");
  writeDraft(sentKey(key), "");
}
