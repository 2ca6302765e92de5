// What a task, a workspace or a broker has used, and how far that figure can be trusted.

import type { AccessBroker, AgentSession, AgentTask, Workspace } from "../api/resources";
import { compact } from "../text";

export type Measure = "cost" | "tokens";

export interface Spend {
  tokens: number;
  /** Absent where no price is known. */
  cost?: number;
  budget: { cost?: number; tokens?: number };
  /** Agents report US dollars. A broker's prices name no currency. */
  source?: "broker" | "agent";
  /** The agent could not count everything. */
  isPartial?: boolean;
  /** Calls to a model with no price may be missing from the cost. */
  mayBeUnpriced?: boolean;
  estimatedTokens?: number;
}

interface Usage {
  totalTokens: number;
  cost?: string;
  estimatedTokens?: number;
}

interface Budget {
  cost?: string;
  tokens?: number;
}

/** From here on the operator calls a budget nearly spent. */
export const WARNING_SHARE = 0.8;

const decimal = (text?: string) => (text === undefined ? undefined : Number(text));

function spendOf(usage: Usage, budget: Budget | undefined): Spend {
  return {
    tokens: usage.totalTokens,
    cost: decimal(usage.cost),
    estimatedTokens: usage.estimatedTokens,
    budget: { cost: decimal(budget?.cost), tokens: budget?.tokens },
  };
}

function covers(pattern: string, model: string): boolean {
  if (pattern === model) return true;

  // Only a trailing star is followed. Any other pattern counts as a gap, which errs towards "at least".
  return pattern.endsWith("*") && model.startsWith(pattern.slice(0, -1));
}

/** A budget with a cost makes the broker refuse models that have no price. */
function servesUnpriced({ spec }: AccessBroker): boolean {
  if (spec.budget?.cost !== undefined) return false;

  return (spec.providers ?? []).some((provider) => {
    const patterns = Object.keys(provider.prices ?? {});
    const models = provider.models ?? ["*"];
    return models.some((model) => !patterns.some((pattern) => covers(pattern, model)));
  });
}

export function brokerSpend(broker: AccessBroker): Spend | undefined {
  const usage = broker.status?.usage;
  if (!usage) return undefined;

  return { ...spendOf(usage, broker.spec.budget), source: "broker", mayBeUnpriced: servesUnpriced(broker) };
}

/** The broker's count, or else the sum of what its conversations report. `brokers` are those of its namespace. */
export function workspaceSpend(
  workspace: Workspace,
  sessions: AgentSession[],
  brokers: AccessBroker[],
): Spend | undefined {
  const { usage, budget } = workspace.status ?? {};
  if (usage) {
    // A template may name the broker, and then it can be any of them.
    const named = workspace.spec.broker;
    const candidates = brokers.filter(({ metadata }) => !named || metadata.name === named);
    const mayBeUnpriced = budget?.cost === undefined && candidates.some(servesUnpriced);
    return { ...spendOf(usage, budget), source: "broker", mayBeUnpriced };
  }

  const reports = sessions.flatMap((session) => session.status?.usage ?? []);
  if (reports.length === 0) return undefined;

  const costs = reports.flatMap((report) => decimal(report.cost) ?? []);
  return {
    tokens: reports.reduce((sum, report) => sum + report.totalTokens, 0),
    cost: costs.length > 0 ? costs.reduce((sum, cost) => sum + cost) : undefined,
    budget: {},
    source: "agent",
    isPartial: reports.some((report) => report.partial),
    mayBeUnpriced: reports.some((report) => report.totalTokens > 0 && report.cost === undefined),
  };
}

/** A task's status keeps its count after its workspace has gone, and its spec has a new budget before its workspace does. */
export function taskSpend(task: AgentTask, ofWorkspace: Spend | undefined): Spend | undefined {
  const { budget } = task.spec;
  const usage = task.status?.usage;
  if (!ofWorkspace) return usage && spendOf(usage, budget);

  const cost = decimal(budget?.cost) ?? ofWorkspace.budget.cost;
  const tokens = budget?.tokens ?? ofWorkspace.budget.tokens;
  return { ...ofWorkspace, budget: { cost, tokens } };
}

/** Nothing where the figure is not known. No tokens cost nothing at any price, unless some went uncounted. */
export function amountOf(spend: Spend, measure: Measure): number | undefined {
  if (spend.tokens === 0 && spend.cost === undefined) return spend.isPartial ? undefined : 0;
  return spend[measure];
}

/** A budget of zero is spent from the start. */
export function shareOf(spend: Spend, measure: Measure): number | undefined {
  const budget = spend.budget[measure];
  const amount = amountOf(spend, measure);
  if (budget === undefined || amount === undefined) return undefined;

  return budget === 0 ? 1 : amount / budget;
}

/** Rounding never makes some use look like none, or a budget with room look spent. */
export function formatShare(share: number): string {
  const percent = Math.round(share * 100);
  if (share > 0 && percent === 0) return "<1%";
  return `${(share < 1 ? Math.min(percent, 99) : percent).toLocaleString("en")}%`;
}

/** Small amounts keep their digits, so that none is rounded to zero. */
export function formatAmount(amount: number, measure: Measure, source?: Spend["source"]): string {
  if (measure === "tokens") return compact(amount);

  const digits =
    amount >= 0.1 ? { minimumFractionDigits: 2, maximumFractionDigits: 2 } : { maximumSignificantDigits: 3 };
  return `${source === "agent" ? "$" : ""}${amount.toLocaleString("en", digits)}`;
}

/** The figure with a sign of its doubt, such as `≥ 0.42`, or a word where there is none. */
export function formatSpend(spend: Spend, measure: Measure): string {
  const amount = amountOf(spend, measure);
  if (amount === undefined) return "unknown";
  if (amount === 0) return "none";

  const figure = formatAmount(amount, measure, spend.source);
  if (spend.isPartial || (measure === "cost" && spend.mayBeUnpriced)) return `≥ ${figure}`;
  return spend.estimatedTokens ? `≈ ${figure}` : figure;
}

/** Why the figures may not be the whole truth. */
export function doubtsOf(spend: Spend): string[] {
  const doubts: string[] = [];
  if (spend.isPartial) doubts.push("The agent did not report all that it used.");
  if (spend.estimatedTokens) doubts.push(`${compact(spend.estimatedTokens)} of the tokens are an estimate.`);

  if (spend.tokens > 0 && spend.cost === undefined) {
    doubts.push("No price is known for the model.");
  } else if (spend.tokens > 0 && spend.mayBeUnpriced) {
    doubts.push("Calls to a model with no price are not in the cost.");
  }
  return doubts;
}

/** Such as `0.42 of 2.00`. */
export function formatAgainstBudget(spend: Spend, measure: Measure): string {
  const budget = spend.budget[measure];
  const used = formatSpend(spend, measure);
  return budget === undefined ? used : `${used} of ${formatAmount(budget, measure)}`;
}
