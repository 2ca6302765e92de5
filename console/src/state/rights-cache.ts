// Remembers what the cluster said about the person's rights. The cluster still decides every call: these answers
// only choose which controls to offer.

import { Cell } from "./cell";
import { limits } from "./limits";
import { attributesOf, explainDenial, type Right, type Verdict } from "./right";

interface Entry {
  allowed?: boolean;
  askedAt: number;
  asking?: Promise<void>;
}

const keyOf = (right: Right) => JSON.stringify(attributesOf(right));

export class RightsCache {
  /** Counts the answers that differed from the one before. */
  readonly changes = new Cell(0);

  private readonly entries = new Map<string, Entry>();
  private readonly waiting: (() => void)[] = [];
  private running = 0;

  constructor(
    private readonly review: (attributes: Right) => Promise<boolean>,
    private readonly now: () => number = Date.now,
  ) {}

  /** The last answer, however old. */
  peek(right: Right): Verdict {
    if (this.entries.get(keyOf({ ...right, name: undefined }))?.allowed) return { allowed: true };

    const allowed = this.entries.get(keyOf(right))?.allowed;
    return allowed === false ? { allowed, reason: explainDenial(right) } : { allowed };
  }

  /**
   * Asks again if the answer is old. A role grants a right for the whole namespace, so one review serves a list of
   * any length. Only where that is denied can a share matter, which grants it by name.
   */
  async refresh(right: Right): Promise<void> {
    const whole = this.entry({ ...right, name: undefined });
    await whole.asking;
    if (right.name && !whole.allowed) await this.entry(right).asking;
  }

  /** Makes every answer old, for when rights have probably changed. */
  expire(): void {
    for (const entry of this.entries.values()) entry.askedAt = -Infinity;
  }

  private entry(right: Right): Entry {
    const key = keyOf(right);
    const entry = this.entries.get(key) ?? { askedAt: -Infinity };

    // A Map keeps the order of insertion, so the least recently used comes first.
    this.entries.delete(key);
    this.entries.set(key, entry);
    if (this.entries.size > limits.cachedRights) this.entries.delete(this.entries.keys().next().value!);

    if (!entry.asking && this.now() - entry.askedAt >= limits.rightsTtlMs) entry.asking = this.ask(right, entry);
    return entry;
  }

  private async ask(right: Right, entry: Entry): Promise<void> {
    if (this.running < limits.concurrentReviews) this.running++;
    else await new Promise<void>((start) => this.waiting.push(start));

    const before = entry.allowed;
    entry.askedAt = this.now();
    // With no answer the control is offered, and the call itself says what is wrong.
    entry.allowed = await this.review(attributesOf(right)).catch(() => before ?? true);
    entry.asking = undefined;

    const next = this.waiting.shift();
    if (next) next();
    else this.running--;

    if (entry.allowed !== before) this.changes.set(this.changes.value + 1);
  }
}
