import { ApiError, type Conversation } from "@ptyard/sdk/web";
import { ArrowUp } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useDraft } from "../state/drafts";
import type { Verdict } from "../state/rights";
import { messageOf } from "../text";
import { Button } from "../ui/button";
import { Notice, Spinner } from "../ui/states";
import type { Item } from "./items";
import { confirmSend, sendOnce, unconfirmedSend } from "./outbox";

const RUNS_ONCE = "If you send it again unchanged, it runs only once.";

interface Props {
  conversation: Conversation;
  draftKey: string;
  verdict: Verdict;
  items: Item[];
  placeholder: string;
  /** Why nothing can be sent now. */
  obstacle?: string;
  onSend: () => void;
}

export function Composer({ conversation, draftKey, verdict, items, placeholder, obstacle, onSend }: Props): VNode {
  const [text, setText] = useDraft(draftKey);
  const [sending, setSending] = useState<string>();
  const [failure, setFailure] = useState<string>();

  // The history can confirm a send whose answer was lost.
  const sent = unconfirmedSend(draftKey);
  const unconfirmed = sent?.id;
  const hasArrived = items.some((item) => item.type === "prompt" && item.turn === unconfirmed);
  useEffect(() => {
    if (hasArrived && unconfirmed) confirmSend(draftKey, unconfirmed);
  }, [draftKey, hasArrived, unconfirmed]);

  const isBusy = sending !== undefined && unconfirmed !== undefined;
  // It was sent before a reload or a change of tab, so its answer never came here.
  const isInDoubt = sent?.text === text && !isBusy && !failure && !hasArrived;
  const isEmpty = text.trim() === "";

  async function send() {
    if (isBusy || isEmpty || obstacle || verdict.allowed === false) return;
    setSending(text);
    setFailure(undefined);
    onSend();

    try {
      await sendOnce(conversation, draftKey, text);
    } catch (error) {
      setFailure(describeFailure(error));
    }
    setSending((current) => (current === text ? undefined : current));
  }

  function sendOnEnter(event: KeyboardEvent) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    void send();
  }

  return (
    <>
      {failure && unconfirmed && <Notice>{failure}</Notice>}
      {isInDoubt && <p class="hint">This prompt is not known to have arrived. {RUNS_ONCE}</p>}
      {obstacle && <p class="hint">{obstacle}</p>}
      <div class="composer">
        <textarea
          aria-label="Prompt"
          rows={1}
          placeholder={placeholder}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={sendOnEnter}
        />
        <Button
          class="primary icon"
          aria-label="Send"
          title="Send (Enter)"
          verdict={verdict}
          blocked={obstacle}
          busy={isBusy || isEmpty}
          onClick={() => void send()}
        >
          {isBusy ? <Spinner /> : <ArrowUp />}
        </Button>
      </div>
    </>
  );
}

function describeFailure(error: unknown): string {
  const cause = messageOf(error).replace(/[.?]$/, "");
  if (error instanceof ApiError && error.code < 500) return `The prompt was refused: ${cause}.`;
  return `The prompt may not have arrived: ${cause}. ${RUNS_ONCE}`;
}
