import type { JSX } from "preact";
import { condition, type AccessBroker } from "../api/resources";
import { harmless } from "../text";
import { Badge } from "../ui/controls";
import { BudgetBar } from "./budget-bar";
import {
  brokerSpend,
  doubtsOf,
  formatAmount,
  formatShare,
  formatSpend,
  shareOf,
  type Measure,
  type Spend,
} from "./spend";
import { standingOf } from "./standing";

export function BrokerCard({ broker, showNamespace }: { broker: AccessBroker; showNamespace: boolean }): JSX.Element {
  const { namespace, name } = broker.metadata;
  const spend = brokerSpend(broker);
  const ready = condition(broker, "Ready");

  return (
    <section class="panel broker-card" aria-label={`Broker ${name}`}>
      <header class="row">
        <h2 class="grow clip">
          <span class="quiet">Broker</span> {showNamespace ? `${namespace} / ${name}` : name}
        </h2>
        {spend && <Badge state={standingOf(spend)} />}
      </header>
      {ready && ready.status !== "True" && <p class="attention">{harmless(ready.message)}</p>}
      {spend ? (
        <>
          <div class="broker-figures">
            <Figure spend={spend} measure="cost" />
            <Figure spend={spend} measure="tokens" />
          </div>
          <p class="hint">{[period(broker), ...doubtsOf(spend)].join(" ")}</p>
        </>
      ) : (
        <p class="hint">It has reported no count yet.</p>
      )}
    </section>
  );
}

function Figure({ spend, measure }: { spend: Spend; measure: Measure }) {
  const budget = spend.budget[measure];
  const share = shareOf(spend, measure);

  return (
    <div>
      <h3 class="hint">{measure === "cost" ? "Cost" : "Tokens"}</h3>
      <p>
        <strong>{formatSpend(spend, measure)}</strong>{" "}
        <span class="hint">
          {budget === undefined ? "no limit" : `of ${formatAmount(budget, measure)}`}
          {share !== undefined && ` · ${formatShare(share)}`}
        </span>
      </p>
      {budget !== undefined && <BudgetBar spend={spend} measure={measure} />}
    </div>
  );
}

function period({ metadata, spec, status }: AccessBroker): string {
  // A period can have begun before the broker was made.
  const since = Math.max(
    Date.parse(status?.usageSince ?? metadata.creationTimestamp),
    Date.parse(metadata.creationTimestamp),
  );
  const start = new Date(since).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

  const counted = `All its workspaces since ${start}, deleted ones too.`;
  return spec.budget?.per ? `${counted} The count starts again every ${spec.budget.per}.` : counted;
}
