import { Check, ShieldQuestion, X } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Verdict } from "../state/rights";
import { Button } from "../ui/button";
import { Notice } from "../ui/states";
import type { Option } from "./acp";
import { describeAnswer } from "./approval-gate";
import { FocusKeeper } from "./focus-keeper";
import type { Ask } from "./items";
import { limits } from "./limits";
import type { Offer } from "./use-approvals";

const NO_OPTION = "The agent does not offer this answer.";

/** The question under a call that waits. It must be keyed by the request, so that no press carries over to another. */
export function RequestFooter({ ask, offer, verdict }: { ask: Ask; offer?: Offer; verdict: Verdict }): VNode {
  if (verdict.allowed === false) return <Waiting text="Waiting for someone who may approve" />;
  if (!offer) return <Waiting text="Waiting behind another request" />;
  return <Question ask={ask} offer={offer} verdict={verdict} />;
}

const Waiting = ({ text }: { text: string }) => (
  <footer class="question">
    <ShieldQuestion />
    <span class="grow">{text}</span>
  </footer>
);

function Question({ ask, offer, verdict }: { ask: Ask; offer: Offer; verdict: Verdict }): VNode {
  const { gate } = offer;

  // The buttons may appear under a pointer that is about to press something else.
  const [isArmed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), limits.armingMs);
    return () => clearTimeout(timer);
  }, []);

  const busy = !isArmed || offer.isAnswered || gate.state === "waiting";
  const held = gate.state === "held" ? "This is a new request. Confirm that you have read it first." : undefined;

  const decide = (option: Option | undefined) => (event: MouseEvent) => {
    // The second half of a double click was meant for the request before.
    if (option && event.detail <= 1) offer.answer(option.id);
  };

  return (
    <FocusKeeper>
      {gate.state === "held" && (
        <FocusKeeper>
          <div class="replaced">
            <p role="alert">
              <strong>This is a new request.</strong>{" "}
              {gate.previous ? `Before it, ${describeAnswer(gate.previous)}.` : "The one before it is gone."}
            </p>
            <Button busy={!isArmed} onClick={offer.acknowledge}>
              I have read it
            </Button>
          </div>
        </FocusKeeper>
      )}
      {offer.failure && <Notice>Your answer may not have arrived: {offer.failure}</Notice>}
      {(ask.allow?.isLasting || ask.reject?.isLasting) && (
        <Notice tone="attention">With “Always”, the agent stops asking about requests like this one.</Notice>
      )}
      <footer class="question" onKeyDown={ignoreRepeat}>
        <ShieldQuestion />
        <span class="grow">Allow this?</span>
        <Button verdict={verdict} busy={busy} blocked={ask.reject ? held : NO_OPTION} onClick={decide(ask.reject)}>
          <X /> {ask.reject?.isLasting ? "Always deny" : "Deny"}
        </Button>
        <Button
          class="primary"
          verdict={verdict}
          busy={busy}
          blocked={ask.allow ? held : NO_OPTION}
          onClick={decide(ask.allow)}
        >
          <Check /> {ask.allow?.isLasting ? "Always approve" : "Approve"}
        </Button>
      </footer>
    </FocusKeeper>
  );
}

/** A key that is still held down was pressed for something else. */
function ignoreRepeat(event: KeyboardEvent): void {
  if (event.repeat && (event.key === "Enter" || event.key === " ")) event.preventDefault();
}
