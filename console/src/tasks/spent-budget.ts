import type { AgentTaskSpec } from "@ptyard/sdk/web";
import { formatAmount, type Spend } from "../spending/spend";

const LABELS = { cost: "Cost budget", tokens: "Token budget" };

/** Why a retry's budget would refuse its first call, if it would. A new workspace counts from zero. */
export function budgetObstacle(
  spend: Spend | undefined,
  typed: AgentTaskSpec["budget"],
  isNewWorkspace: boolean,
): string | undefined {
  const obstacles: string[] = [];

  for (const measure of ["cost", "tokens"] as const) {
    const budget = typed?.[measure] ?? spend?.budget[measure];
    const spent = isNewWorkspace ? 0 : (spend?.[measure] ?? 0);
    if (budget === undefined || Number(budget) > spent) continue;

    const least = spent > 0 ? `the ${formatAmount(spent, measure)} that the task has already spent` : "0";
    obstacles.push(`${LABELS[measure]} must be more than ${least}.`);
  }
  return obstacles.join(" ") || undefined;
}
