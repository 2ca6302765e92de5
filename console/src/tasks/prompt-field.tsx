import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { readDraft, writeDraft } from "../state/drafts";
import { TextArea } from "../ui/fields";

/** A new task's prompt. It outlasts a reload, and goes when its dialog is closed. */
export function PromptField({ draftKey, initial }: { draftKey: string; initial?: string }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const [first] = useState(() => readDraft(draftKey) || initial);

  useLayoutEffect(() => {
    frame.current?.closest("dialog")?.addEventListener("close", () => writeDraft(draftKey, ""));
  }, [draftKey]);

  return (
    <div ref={frame}>
      <TextArea
        label="Prompt"
        name="prompt"
        required
        rows={5}
        defaultValue={first}
        onInput={(event) => writeDraft(draftKey, event.currentTarget.value)}
        hint="Anyone who can list tasks can read it. Do not ask the agent to push."
      />
    </div>
  );
}
