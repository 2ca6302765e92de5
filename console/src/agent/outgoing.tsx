import type { VNode } from "preact";
import type { Verdict } from "../state/rights";
import { harmless, sentence } from "../text";
import { Button } from "../ui/button";
import { Spinner } from "../ui/states";
import { FocusKeeper } from "./focus-keeper";
import type { Outbox, Outgoing, Standing } from "./outbox";

const RUNS_ONCE = "If you send it again, it runs only once.";

function describe(standing: Standing | undefined): string {
  switch (standing?.state) {
    case "sending":
      return "Sending…";
    case "held":
      return "This prompt was not sent, because the one before it failed.";
    case "refused":
      return sentence(`The prompt was refused: ${standing.cause}`);
    case "inDoubt":
      return `${sentence(`The prompt may not have arrived: ${standing.cause}`)} ${RUNS_ONCE}`;
    case undefined:
      return `This prompt is not known to have arrived. ${RUNS_ONCE}`;
  }
}

interface Props {
  prompt: Outgoing;
  outbox: Outbox;
  verdict: Verdict;
  obstacle?: string;
  /** Puts its text back in the field. */
  onEdit: () => void;
}

/** A prompt of the outbox, with what is known of it. */
export function OutgoingPrompt({ prompt, outbox, verdict, obstacle, onEdit }: Props): VNode {
  const standing = outbox.standings.value[prompt.id];
  const state = standing?.state;
  const hasFailed = state === "refused" || state === "inDoubt";
  // An edited prompt gets a new id, so one that may have arrived would run twice.
  const mayEdit = state === "refused" || state === "held";

  return (
    <article class="outgoing" aria-label="Outgoing prompt">
      <p class="verbatim" tabIndex={0}>
        {prompt.text}
      </p>
      <footer>
        {state === "sending" && <Spinner />}
        <span key={state} class={`grow ${hasFailed ? "bad" : "hint"}`} role={hasFailed ? "alert" : "status"}>
          {harmless(describe(standing))}
        </span>
        {state !== "sending" && (
          <FocusKeeper>
            <span class="row">
              <Button onClick={() => outbox.remove(prompt.id)}>Discard</Button>
              {mayEdit && <Button onClick={onEdit}>Edit</Button>}
              <Button verdict={verdict} blocked={obstacle} onClick={() => void outbox.sendAgain(prompt)}>
                {state === "held" ? "Send it" : "Send again"}
              </Button>
            </span>
          </FocusKeeper>
        )}
      </footer>
    </article>
  );
}
