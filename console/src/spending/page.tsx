import "../styles/spending.css";

import { Coins } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useCell } from "../state/cell";
import { config, inventory } from "../state/live";
import { count } from "../text";
import { Filter } from "../ui/controls";
import { Empty, Loading, Notice } from "../ui/states";
import { BrokerCard } from "./broker-card";
import { Chart } from "./chart";
import { limits } from "./limits";
import type { Measure } from "./spend";
import { ranked, spendersOf, type Order } from "./spenders";

const SOURCES = [
  ["AccessBroker", "brokers"],
  ["AgentTask", "tasks"],
  ["Workspace", "workspaces"],
  ["AgentSession", "conversations"],
] as const;

export function SpendingPage(): JSX.Element {
  const all = useCell(inventory);
  const showNamespace = useCell(config)?.allNamespaces ?? false;
  const [filter, setFilter] = useState("");
  const [measure, setMeasure] = useState<Measure>("cost");
  const [order, setOrder] = useState<Order>("amount");

  const matches = (it: { namespace: string; name: string }) =>
    `${it.namespace} ${it.name}`.includes(filter.trim().toLowerCase());

  const everyone = useMemo(() => spendersOf(all), [all]);
  const spenders = ranked(everyone.filter(matches), measure, order);
  const counted = spenders.filter(({ spend }) => spend.source !== "agent");
  const reported = spenders.filter(({ spend }) => spend.source === "agent");

  const allBrokers = all.AccessBroker.objects ?? [];
  const brokers = allBrokers.filter(({ metadata }) => matches(metadata));

  const isLoading = SOURCES.some(([kind]) => !all[kind].objects && !all[kind].error);
  const unlisted = SOURCES.filter(([kind]) => !all[kind].objects && all[kind].error).map(([, noun]) => noun);
  const isEmpty = brokers.length + spenders.length === 0;
  const chart = { measure, showNamespace };

  return (
    <>
      <header class="page-header">
        <div class="grow">
          <h1>Spending</h1>
          <p class="hint">What has been used so far, against each budget</p>
        </div>
        <Filter value={filter} onChange={setFilter} />
      </header>
      {unlisted.length > 0 && (
        <Notice tone="quiet">This leaves out {unlisted.join(", ")}, which could not be listed for you.</Notice>
      )}

      {isLoading && <Loading />}
      {!isLoading && isEmpty && allBrokers.length + everyone.length > 0 && (
        <Empty icon={Coins} title="Nothing matches the filter" />
      )}
      {!isLoading && allBrokers.length + everyone.length === 0 && (
        <Empty icon={Coins} title="No spending to show">
          <p>An AccessBroker counts what its workspaces spend on models, and stops them at their budgets.</p>
        </Empty>
      )}

      {!isLoading && !isEmpty && (
        <div class="page-body spending" tabIndex={0} role="region" aria-label="Budgets">
          {brokers.length > 0 && (
            <div class="broker-cards">
              {brokers.slice(0, limits.brokers).map((broker) => (
                <BrokerCard key={broker.metadata.uid} broker={broker} showNamespace={showNamespace} />
              ))}
            </div>
          )}
          {brokers.length > limits.brokers && (
            <p class="hint">{count(brokers.length - limits.brokers, "more broker")}. Filter by name to find them.</p>
          )}

          {spenders.length > 0 && (
            <div class="spending-controls">
              <Choice label="Show" options={{ cost: "Cost", tokens: "Tokens" }} value={measure} onChange={setMeasure} />
              <Choice
                label="Order"
                options={{ amount: "Most used", share: "Nearest its budget" }}
                value={order}
                onChange={setOrder}
              />
            </div>
          )}
          {counted.length > 0 && (
            <Chart
              title="Tasks and workspaces"
              note="Each over its whole life, in the currency of its broker's prices. A mark ends each budget."
              spenders={counted}
              {...chart}
            />
          )}
          {reported.length > 0 && (
            <Chart
              title="Without a broker"
              note="As their agents report it, in US dollars. No budget stops these."
              spenders={reported}
              {...chart}
            />
          )}
          {spenders.length > 0 && (
            <p class="hint">
              ≥ means that some calls may be uncounted or have no price, and ≈ that some were estimated. A cost is
              unknown where the model has no price. None of this is a bill.
            </p>
          )}
        </div>
      )}
    </>
  );
}

interface ChoiceProps<T extends string> {
  label: string;
  options: Record<T, string>;
  value: T;
  onChange: (value: T) => void;
}

function Choice<T extends string>({ label, options, value, onChange }: ChoiceProps<T>) {
  return (
    <div class="spending-choice" role="group" aria-label={label}>
      {(Object.keys(options) as T[]).map((option) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {options[option]}
        </button>
      ))}
    </div>
  );
}
