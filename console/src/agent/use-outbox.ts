import { useEffect } from "preact/hooks";
import { conversationOf } from "../api/client";
import type { AgentSession } from "../api/resources";
import { useCell } from "../state/cell";
import { readDraft, useDraft, writeDraft } from "../state/drafts";
import { draftKey } from "./drafts";
import type { Item } from "./items";
import { Outbox } from "./outbox";

/** A send goes on when its conversation is no longer shown, and the next one must still wait for it. */
const outboxes = new Map<string, Outbox>();

function outboxOf(session: AgentSession): Outbox {
  const key = draftKey(session, "outbox");
  const known = outboxes.get(key);
  if (known) return known;

  const conversation = conversationOf(session);
  const slot = { read: () => readDraft(key), write: (text: string) => writeDraft(key, text) };
  const outbox = new Outbox(slot, ({ id, text }) => conversation.prompt(text, { id }));
  outboxes.set(key, outbox);
  return outbox;
}

/** A conversation's outbox. The history, `items`, confirms a send whose answer was lost. */
export function useOutbox(session: AgentSession, items: Item[]): Outbox {
  const outbox = outboxOf(session);
  const [stored] = useDraft(draftKey(session, "outbox"));
  useCell(outbox.standings);

  useEffect(() => {
    if (!stored) return;
    for (const { id } of outbox.prompts) {
      if (items.some((item) => item.type === "prompt" && item.turn === id)) outbox.remove(id);
    }
  }, [outbox, stored, items]);

  return outbox;
}
