import { ArrowUp } from "lucide-preact";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { AgentSession } from "../api/resources";
import { readDraft, useDraft } from "../state/drafts";
import type { Verdict } from "../state/rights";
import { Button } from "../ui/button";
import { draftKey } from "./drafts";
import type { Item } from "./items";
import { limits } from "./limits";
import type { Outgoing } from "./outbox";
import { OutgoingPrompt } from "./outgoing";
import { useOutbox } from "./use-outbox";

const OUTBOX_FULL = `${limits.outgoingPrompts} prompts have not arrived yet, which is the most at a time.`;

interface Props {
  session: AgentSession;
  verdict: Verdict;
  items: Item[];
  placeholder: string;
  /** Why nothing can be sent now. */
  obstacle?: string;
  onSend: () => void;
}

export function Composer({ session, verdict, items, placeholder, obstacle, onSend }: Props): VNode {
  const key = draftKey(session, "prompt");
  const [text, setText] = useDraft(key);
  const field = useRef<HTMLTextAreaElement>(null);
  const outbox = useOutbox(session, items);
  const { prompts } = outbox;
  const blocked = obstacle ?? (prompts.length >= limits.outgoingPrompts ? OUTBOX_FULL : undefined);

  // The field is emptied at once, since a wake can take long and the person may type on.
  function send() {
    const typed = readDraft(key);
    if (typed.trim() === "" || blocked || verdict.allowed === false) return;

    void outbox.add(typed);
    setText("");
    onSend();
  }

  function sendOnEnter(event: KeyboardEvent) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send();
  }

  function edit(prompt: Outgoing) {
    setText(text ? `${prompt.text}\n\n${text}` : prompt.text);
    outbox.remove(prompt.id);
    field.current?.focus();
  }

  return (
    <>
      {prompts.length > 0 && (
        <div class="outbox">
          {prompts.map((prompt) => (
            <OutgoingPrompt
              key={prompt.id}
              prompt={prompt}
              outbox={outbox}
              verdict={verdict}
              obstacle={obstacle}
              onEdit={() => edit(prompt)}
            />
          ))}
        </div>
      )}
      {blocked && <p class="hint">{blocked}</p>}
      <div class="composer">
        <textarea
          ref={field}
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
          blocked={blocked}
          busy={text.trim() === ""}
          onClick={send}
        >
          <ArrowUp />
        </Button>
      </div>
    </>
  );
}
