// Keeps a click that was meant for one request for permission from answering the next.
//
// The page offers one request at a time. If that one goes without this person's own answer, they may be about to press
// where the next one's buttons appear. No delay is long enough for that, so they have to acknowledge the change.

import { subject } from "./acp";
import { toolsOf, type Answer, type Ask, type Item } from "./items";
import { limits } from "./limits";

/** What became of this person's answer to a request. */
export type Attempt = "sending" | "won" | "lost" | "failed";

export type Gate =
  | { state: "open" }
  /** It is not yet known whether this person's answer to the previous request won. */
  | { state: "waiting" }
  /** `previous` is absent if the history no longer has it. */
  | { state: "held"; previous?: Answer };

export const pendingAsks = (items: Item[]): Ask[] => toolsOf(items).flatMap((tool) => tool.asks);

export function findAnswer(items: Item[], id: string): Answer | undefined {
  return toolsOf(items)
    .flatMap((tool) => tool.answers)
    .findLast((answer) => answer.ask.id === id);
}

export class ApprovalGate {
  /** The ids of the requests that were offered, in order. */
  private offered: string[] = [];
  private readonly attempts = new Map<string, Attempt>();
  private acknowledged?: string;

  /** The request on offer stays so until it is answered, even if an earlier call asks meanwhile. */
  choose(pending: string[]): string | undefined {
    return pending.find((id) => id === this.offered.at(-1)) ?? pending[0];
  }

  /** Notes that a request is the one on offer, and says whether it can be answered. */
  offer(id: string, items: Item[]): Gate {
    if (this.offered.at(-1) !== id) this.remember(id);
    if (this.acknowledged === id) return { state: "open" };

    // The policy answers at once, so nobody had time to aim at such a request.
    const previous = this.offered.slice(0, -1).findLast((it) => findAnswer(items, it)?.by !== "policy");
    if (previous === undefined) return { state: "open" };

    switch (this.attempts.get(previous)) {
      case "won":
        return { state: "open" };
      case "sending":
        return { state: "waiting" };
      default:
        return { state: "held", previous: findAnswer(items, previous) };
    }
  }

  acknowledge(id: string): void {
    this.acknowledged = id;
  }

  record(id: string, attempt: Attempt): void {
    this.attempts.set(id, attempt);
  }

  attempt(id: string): Attempt | undefined {
    return this.attempts.get(id);
  }

  private remember(id: string): void {
    this.offered = [...this.offered, id].slice(-limits.rememberedRequests);
    for (const known of this.attempts.keys()) {
      if (!this.offered.includes(known)) this.attempts.delete(known);
    }
  }
}

/** Who decided what, such as `admin approved “make test”`. */
export function describeAnswer({ ask, outcome, by }: Answer): string {
  const what = `“${subject(ask.call)}”`;
  return outcome === "withdrawn" ? `the request for ${what} was withdrawn` : `${by} ${outcome} ${what}`;
}
