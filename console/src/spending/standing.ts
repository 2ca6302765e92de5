import type { State } from "../status";
import { shareOf, WARNING_SHARE, type Measure, type Spend } from "./spend";

/** Decimal amounts are not exact as numbers, and 0.08 of 0.1 must count as 80%. */
const ROUNDING = 1e-12;

/** By the broker's own rule. The limit that is nearest decides. */
export function standingOf(spend: Spend, measures: Measure[] = ["cost", "tokens"]): State {
  if (measures.every((measure) => spend.budget[measure] === undefined)) return { label: "No budget", tone: "quiet" };

  const share = Math.max(...measures.map((measure) => shareOf(spend, measure) ?? 0)) + ROUNDING;
  if (share >= 1) return { label: "Spent", tone: "bad" };
  if (share >= WARNING_SHARE) return { label: "Nearly spent", tone: "attention" };
  return { label: "Within budget", tone: "good" };
}
