// The bar under a diff. It opens into the list of all comments, from which they are sent.

import type { TurnChanges } from "@ptyard/sdk/web";
import { ChevronDown, ChevronUp, Send } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { isRefusal } from "../api/errors";
import type { Verdict } from "../state/rights";
import { count, messageOf } from "../text";
import { Button } from "../ui/button";
import { Notice } from "../ui/states";
import { describeFailure, planBatches } from "./batch";
import type { PlacedComment } from "./comment";
import { CommentCard } from "./comment-card";
import { limits } from "./limits";
import { inOrder, toSend } from "./prompt";
import type { CommentStore } from "./use-comments";

export interface Delivery {
  send: (prompt: string, id: string) => Promise<unknown>;
  verdict: Verdict;
  hint?: string;
  /** Why nothing can be sent now. */
  blocked?: string;
}

interface SendPanelProps {
  /** Those of every turn. */
  comments: PlacedComment[];
  store: CommentStore;
  delivery: Delivery;
  turns: TurnChanges[];
}

type Outcome = { state: "sending" } | { state: "sent"; text: string } | { state: "failed"; cause: string; id: string };

const describeSent = (comments: number) => `Sent ${comments > 0 ? count(comments, "comment") : "the note"}.`;

function describe(comments: PlacedComment[], store: CommentStore, verdict: Verdict): string {
  if (verdict.allowed === false) return `You cannot send comments. ${verdict.reason ?? ""}`;
  if (store.isFull) return `${limits.comments} comments is the most at a time. Send them to write more.`;
  if (comments.length > 0) return `${count(comments.length, "comment")} not sent yet`;
  return store.note.trim() ? "A note is not sent yet" : "Choose a line's number to comment on it.";
}

export function SendPanel({ comments, store, delivery, turns }: SendPanelProps): VNode {
  const [isOpen, setOpen] = useState(false);
  const [outcome, setOutcome] = useState<Outcome>();
  const toggle = useRef<HTMLButtonElement>(null);

  const unsent = toSend(comments);
  const outdated = unsent.filter((comment) => comment.isOutdated).length;
  const isEmpty = unsent.length === 0 && store.note.trim() === "";

  // An editor whose line has just gone moves here, so that typing can go on.
  const edited = comments.find(({ id }) => id === store.editing?.id);
  const isEditedHere = edited !== undefined && (edited.isOutdated || store.editing?.isInList === true);
  const isShown = isOpen || isEditedHere;
  useEffect(() => {
    if (isEditedHere) setOpen(true);
  }, [isEditedHere]);

  function show(isShown: boolean) {
    store.edit();
    setOpen(isShown);
  }

  // A turn of its id confirms a send whose answer was lost.
  const { batch } = store;
  useEffect(() => {
    if (!batch || !turns.some(({ id }) => id === batch.id)) return;
    store.clearSent(batch);
    setOutcome({ state: "sent", text: describeSent(batch.comments.length) });
  }, [batch, turns, store]);

  const cause = outcome?.state === "failed" && outcome.id === batch?.id ? outcome.cause : undefined;
  const failure = batch && outcome?.state !== "sending" && describeFailure(batch, unsent, store.note, cause);

  async function send() {
    setOutcome({ state: "sending" });

    for (const next of planBatches(batch, unsent, store.note)) {
      store.setBatch({ ...next, isInDoubt: true });
      try {
        await delivery.send(next.prompt, next.id);
      } catch (error) {
        if (isRefusal(error)) store.setBatch(next);
        setOutcome({ state: "failed", cause: messageOf(error), id: next.id });
        return;
      }
      store.clearSent(next);
    }

    setOutcome({ state: "sent", text: describeSent(unsent.length) });
    setOpen(false);
    toggle.current?.focus();
  }

  return (
    <section class={isShown ? "review-send open" : "review-send"} aria-label="Comments">
      <header>
        <span class="grow" role="status">
          {outcome?.state === "sent" && isEmpty ? outcome.text : describe(unsent, store, delivery.verdict)}
        </span>
        {outdated > 0 && <span class="badge attention">{outdated} outdated</span>}
        {(delivery.verdict.allowed !== false || !isEmpty) && (
          <button
            type="button"
            ref={toggle}
            class={isEmpty || isShown ? undefined : "primary"}
            aria-expanded={isShown}
            onClick={() => show(!isShown)}
          >
            Finish review
            {isShown ? <ChevronDown /> : <ChevronUp />}
          </button>
        )}
      </header>

      {isShown && (
        <>
          <div class="review-send-list">
            {inOrder(comments).map((comment) => (
              <CommentCard
                key={comment.id}
                standsAlone
                comment={comment}
                store={store}
                isEditing={comment === edited && isEditedHere}
                onEdit={() => store.edit({ id: comment.id, isInList: true })}
                onLeave={() => toggle.current?.focus()}
              />
            ))}
          </div>
          <label class="field">
            <span>Overall note (optional)</span>
            <textarea value={store.note} onInput={(event) => store.setNote(event.currentTarget.value)} />
          </label>
          <footer>
            <span class="grow hint">{delivery.blocked ?? delivery.hint ?? "They are the agent's next prompt."}</span>
            <Button
              class="primary"
              verdict={delivery.verdict}
              blocked={delivery.blocked ?? (isEmpty ? "Write a comment or a note first." : undefined)}
              busy={outcome?.state === "sending"}
              onClick={() => void send()}
            >
              <Send />
              Send to the agent
            </Button>
          </footer>
        </>
      )}
      {failure && <Notice>{failure}</Notice>}
    </section>
  );
}
