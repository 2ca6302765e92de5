import { ConflictError, type Conversation } from "@ptyard/sdk/web";
import { useMemo, useState } from "preact/hooks";
import { messageOf } from "../text";
import { ApprovalGate, describeAnswer, findAnswer, pendingAsks, type Attempt, type Gate } from "./approval-gate";
import type { Item } from "./items";

/** The one request that can be answered now. */
export interface Offer {
  id: string;
  gate: Gate;
  /** Whether an answer is on its way, or has been given. */
  isAnswered: boolean;
  failure?: string;
  answer: (optionId: string) => void;
  acknowledge: () => void;
}

export interface Approvals {
  offer?: Offer;
  /** What won, if this person's answer came too late. */
  lostRace?: string;
  dismissLostRace: () => void;
}

export function useApprovals(conversation: Conversation, items: Item[]): Approvals {
  const gate = useMemo(() => new ApprovalGate(), []);
  const [, setRevision] = useState(0);
  const [lostId, setLostId] = useState<string>();
  const [failure, setFailure] = useState<{ id: string; message: string }>();
  const redraw = () => setRevision((revision) => revision + 1);

  function record(id: string, attempt: Attempt) {
    gate.record(id, attempt);
    redraw();
  }

  async function answer(id: string, optionId: string) {
    record(id, "sending");
    setLostId(undefined);
    setFailure(undefined);

    try {
      await conversation.answer({ id, optionId });
      record(id, "won");
    } catch (error) {
      const isLate = error instanceof ConflictError && error.reason === "Conflict";
      record(id, isLate ? "lost" : "failed");
      if (isLate) setLostId(id);
      else setFailure({ id, message: messageOf(error) });
    }
  }

  function offerOf(id: string): Offer {
    const attempt = gate.attempt(id);
    return {
      id,
      gate: gate.offer(id, items),
      isAnswered: attempt !== undefined && attempt !== "failed",
      failure: failure?.id === id ? failure.message : undefined,
      answer: (optionId) => void answer(id, optionId),
      acknowledge() {
        gate.acknowledge(id);
        redraw();
      },
    };
  }

  function describeLoss(id: string): string {
    const winner = findAnswer(items, id);
    return winner ? describeAnswer(winner) : "the request no longer waits";
  }

  const next = gate.choose(pendingAsks(items).map((ask) => ask.id));
  return {
    offer: next === undefined ? undefined : offerOf(next),
    lostRace: lostId === undefined ? undefined : describeLoss(lostId),
    dismissLostRace: () => setLostId(undefined),
  };
}
