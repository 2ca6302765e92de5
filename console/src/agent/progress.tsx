import { ShieldQuestion, Square } from "lucide-preact";
import type { VNode } from "preact";
import { Spinner } from "../ui/states";
import { ActionButton } from "./action-button";
import type { Controls } from "./controls";

interface Props {
  controls: Controls;
  /** The running turn's id. It is absent if the history lacks its start. */
  turn?: string;
  hasQueue: boolean;
  isAsking: boolean;
  /** Why it seems to have stalled. */
  cause?: string;
}

/** What the agent is doing, and the means to stop it. */
export function Progress({ controls, turn, hasQueue, isAsking, cause }: Props): VNode {
  const { conversation, verdict } = controls;

  return (
    <div class="progress">
      {isAsking ? <ShieldQuestion class="attention" /> : <Spinner />}
      <span class="grow">{isAsking ? "Waiting for approval" : (cause ?? "Working…")}</span>
      {(hasQueue || turn === undefined) && (
        <ActionButton
          verdict={verdict}
          title="Cancel this turn and every queued prompt"
          action={() => conversation.cancel()}
          failure="Could not stop the agent"
        >
          Stop all
        </ActionButton>
      )}
      {turn !== undefined && (
        <ActionButton
          key={turn}
          verdict={verdict}
          title={hasQueue ? "Cancel this turn. The next prompt then starts." : "Cancel this turn"}
          action={() => conversation.cancel({ id: turn })}
          failure="Could not stop the turn"
        >
          <Square /> Stop
        </ActionButton>
      )}
    </div>
  );
}
