import assert from "node:assert/strict";
import { test } from "node:test";
import type { AccessBroker, AgentSession, Workspace } from "../src/api/resources";
import { formatShare, formatSpend, workspaceSpend, type Spend } from "../src/spending/spend";
import { ranked, type Spender } from "../src/spending/spenders";
import { standingOf } from "../src/spending/standing";

const metadata = {
  namespace: "n",
  name: "a",
  uid: "a",
  resourceVersion: "1",
  creationTimestamp: "2026-01-01T00:00:00Z",
};
const usage = (totalTokens: number, cost?: string) => ({
  inputTokens: totalTokens,
  outputTokens: 0,
  totalTokens,
  cost,
});
const spend = (fields: Partial<Spend>): Spend => ({ tokens: 100, budget: {}, ...fields });

test("a cost that is unknown, partial or tiny never reads as zero", () => {
  const cases: [Spend, string][] = [
    [spend({}), "unknown"],
    [spend({ tokens: 0, isPartial: true }), "unknown"],
    [spend({ tokens: 0 }), "none"],
    [spend({ cost: 0.000000004 }), "0.000000004"],
    [spend({ cost: 1234.5 }), "1,234.50"],
    [spend({ cost: 0.5, source: "agent", isPartial: true }), "≥ $0.50"],
    [spend({ cost: 0.5, estimatedTokens: 10 }), "≈ 0.50"],
  ];

  for (const [given, expected] of cases) assert.equal(formatSpend(given, "cost"), expected);
});

test("a broker's cost is a lower bound only where it would serve a model with no price", () => {
  function cost(models: string[] | undefined, priced: string, budget?: { cost: string }) {
    const prices = { [priced]: { input: "1", output: "1" } };
    const provider = { name: "p", api: "OpenAI" as const, secretRef: { name: "s", key: "k" }, models, prices };
    const broker: AccessBroker = { metadata, spec: { providers: [provider] } };
    const workspace: Workspace = { metadata, spec: {}, status: { usage: usage(100, "2"), budget } };
    return formatSpend(workspaceSpend(workspace, [], [broker])!, "cost");
  }

  assert.equal(cost(undefined, "gpt-5"), "≥ 2.00");
  assert.equal(cost(["gpt-5", "o3"], "gpt-*"), "≥ 2.00");
  assert.equal(cost(["gpt-5"], "gpt-*"), "2.00");
  assert.equal(cost(undefined, "*"), "2.00");
  assert.equal(cost(undefined, "gpt-5", { cost: "9" }), "2.00");
});

test("with no broker the conversations are added up, and one with no price makes that a lower bound", () => {
  const session = (cost?: string): AgentSession => ({
    metadata,
    spec: { workspace: "a" },
    status: { usage: usage(100, cost) },
  });
  const total = (...sessions: AgentSession[]) => workspaceSpend({ metadata, spec: {} }, sessions, []);

  assert.equal(total(), undefined);
  assert.equal(formatSpend(total(session("1"), session("2"))!, "cost"), "$3.00");
  assert.equal(formatSpend(total(session("1"), session())!, "cost"), "≥ $1.00");
});

test("the nearest limit decides the standing, as it does at the broker", () => {
  const cases: [Spend, string][] = [
    [spend({ cost: 5 }), "No budget"],
    [spend({ cost: 0.079, budget: { cost: 0.1 } }), "Within budget"],
    [spend({ cost: 0.08, budget: { cost: 0.1 } }), "Nearly spent"],
    [spend({ cost: 0.01, budget: { cost: 0.1, tokens: 100 } }), "Spent"],
    [spend({ tokens: 0, budget: { cost: 0 } }), "Spent"],
  ];

  for (const [given, expected] of cases) assert.equal(standingOf(given).label, expected, JSON.stringify(given));
});

test("an unknown cost ranks above none", () => {
  const spenders = Object.entries({
    idle: spend({ tokens: 0 }),
    unpriced: spend({}),
    tight: spend({ cost: 1, budget: { cost: 1 } }),
    large: spend({ cost: 5, budget: { cost: 50 } }),
  }).map(([name, spend]): Spender => ({ kind: "Task", namespace: "n", name, spend }));
  const names = (order: "amount" | "share") => ranked(spenders, "cost", order).map(({ name }) => name);

  assert.deepEqual(names("amount"), ["large", "tight", "unpriced", "idle"]);
  assert.deepEqual(names("share"), ["tight", "large", "unpriced", "idle"]);
});

test("a share is rounded, but never to nothing or to all", () => {
  const shares = [0, 0.001, 0.4995 / 50, 0.999, 1, 1.5];
  assert.deepEqual(shares.map(formatShare), ["0%", "<1%", "1%", "99%", "100%", "150%"]);
});
