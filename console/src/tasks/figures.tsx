// The figures that the board and a task's page both show.

import type { Changes } from "@ptyard/sdk/web";
import { Wallet } from "lucide-preact";
import type { JSX } from "preact";
import { amountOf, doubtsOf, formatSpend, type Spend } from "../spending/spend";
import { count } from "../text";

export function ChangeCount({ changes }: { changes: Changes }): JSX.Element {
  if (changes.files === 0) return <span class="task-figure">No changes</span>;

  return (
    <span class="task-figure">
      {count(changes.files, "file")} <span class="good">+{changes.insertions.toLocaleString("en")}</span>{" "}
      <span class="bad">−{changes.deletions.toLocaleString("en")}</span>
    </span>
  );
}

/** Where no price is known, the tokens say how much was used. */
export function Cost({ spend }: { spend: Spend }): JSX.Element {
  const isUnpriced = amountOf(spend, "cost") === undefined && spend.tokens > 0;

  return (
    <span class="task-figure" title={doubtsOf(spend).join(" ") || undefined}>
      <Wallet role="img" aria-hidden="false" aria-label={isUnpriced ? "Cost unknown" : "Cost"} />
      {isUnpriced ? `${formatSpend(spend, "tokens")} tokens` : formatSpend(spend, "cost")}
    </span>
  );
}
