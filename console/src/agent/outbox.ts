// The prompts that have left the field and are not known to have arrived. A send that failed may still have arrived,
// so each keeps its id, which the server runs once.

import { isRefusal } from "../api/errors";
import { Cell } from "../state/cell";
import { messageOf } from "../text";

export interface Outgoing {
  id: string;
  text: string;
}

/** A prompt with no standing was sent before a reload or by another tab, so its answer never came here. */
export type Standing =
  | { state: "sending" }
  /** It was never sent, because the one before it failed. */
  | { state: "held" }
  | { state: "refused" | "inDoubt"; cause: string };

export interface Slot {
  read(): string;
  write(text: string): unknown;
}

export function parseOutbox(json: string): Outgoing[] {
  return json ? (JSON.parse(json) as Outgoing[]) : [];
}

export class Outbox {
  readonly standings = new Cell<Record<string, Standing | undefined>>({});
  /** Resolves when all earlier sends have ended, to whether the last of them arrived. */
  private lastSend = Promise.resolve(true);

  constructor(
    private readonly slot: Slot,
    private readonly deliver: (prompt: Outgoing) => Promise<unknown>,
  ) {}

  get prompts(): Outgoing[] {
    return parseOutbox(this.slot.read());
  }

  add(text: string): Promise<boolean> {
    const prompt = { id: crypto.randomUUID(), text };
    this.store([...this.prompts, prompt]);
    return this.enqueue(prompt, true);
  }

  sendAgain(prompt: Outgoing): Promise<boolean> {
    const state = this.standings.value[prompt.id]?.state;
    return this.enqueue(prompt, state === "held" || state === "refused");
  }

  /** For a prompt that has arrived, or that the person takes back. */
  remove(id: string): void {
    this.store(this.prompts.filter((prompt) => prompt.id !== id));
    const others = Object.entries(this.standings.value).filter(([other]) => other !== id);
    this.standings.set(Object.fromEntries(others));
  }

  /** Prompts go one at a time, to keep their order. A prompt may build on the one before, so a failure holds it. */
  private enqueue(prompt: Outgoing, isUnsent: boolean): Promise<boolean> {
    const isIdle = !Object.values(this.standings.value).some((standing) => standing?.state === "sending");
    this.mark(prompt, { state: "sending" });

    this.lastSend = this.lastSend.then((hasArrived) => {
      if (hasArrived || isIdle) return this.send(prompt, isUnsent);
      this.mark(prompt, isUnsent ? { state: "held" } : undefined);
      return false;
    });
    return this.lastSend;
  }

  private async send(prompt: Outgoing, isUnsent: boolean): Promise<boolean> {
    if (!this.has(prompt)) return true;

    try {
      await this.deliver(prompt);
    } catch (error) {
      // The history may have shown it meanwhile.
      if (!this.has(prompt)) return true;

      // A refusal says nothing of an earlier try.
      this.mark(prompt, { state: isUnsent && isRefusal(error) ? "refused" : "inDoubt", cause: messageOf(error) });
      return false;
    }
    this.remove(prompt.id);
    return true;
  }

  private has({ id }: Outgoing): boolean {
    return this.prompts.some((prompt) => prompt.id === id);
  }

  private mark({ id }: Outgoing, standing: Standing | undefined): void {
    this.standings.set({ ...this.standings.value, [id]: standing });
  }

  private store(prompts: Outgoing[]): void {
    this.slot.write(prompts.length > 0 ? JSON.stringify(prompts) : "");
  }
}
