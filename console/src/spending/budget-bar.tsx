import "../styles/spending.css";

import { scaleLinear } from "d3-scale";
import type { JSX } from "preact";
import { amountOf, formatAgainstBudget, type Measure, type Spend } from "./spend";
import { standingOf } from "./standing";

/** So that a small amount does not look like none. In percent of the width. */
const LEAST_WIDTH = 0.6;

interface Props {
  spend: Spend;
  measure: Measure;
  /** The amount at the right edge, where bars share an axis. */
  max?: number;
  ticks?: number[];
}

/** A bullet chart: the budget is a track that ends in a mark, and what was spent is a bar along it. */
export function BudgetBar({ spend, measure, max, ticks = [] }: Props): JSX.Element {
  const amount = amountOf(spend, measure) ?? 0;
  const budget = spend.budget[measure];
  const standing = standingOf(spend, [measure]);
  const tone = standing.tone === "bad" || standing.tone === "attention" ? standing.tone : "";

  const end = max ?? Math.max(amount, budget ?? 0);
  const x = scaleLinear([0, end || 1], [0, 100]);
  const label = `${measure === "cost" ? "Cost" : "Tokens"}: ${formatAgainstBudget(spend, measure)}. ${standing.label}.`;

  return (
    <svg class={`budget-bar ${tone}`} role="img" aria-label={label}>
      {ticks.map((tick) => (
        <line key={tick} class="grid" x1={`${x(tick)}%`} x2={`${x(tick)}%`} y1="0" y2="100%" />
      ))}
      {budget !== undefined && <rect class="track" y="25%" height="50%" width={`${x(budget)}%`} rx="3" />}
      {amount > 0 && <rect class="used" y="25%" height="50%" width={`${Math.max(x(amount), LEAST_WIDTH)}%`} rx="3" />}
      {budget !== undefined && <line class="limit" x1={`${x(budget)}%`} x2={`${x(budget)}%`} y1="10%" y2="90%" />}
    </svg>
  );
}
