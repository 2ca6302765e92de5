// Bars on one axis. The chart is a table, so its figures are its own text alternative.

import { scaleLinear } from "d3-scale";
import type { JSX } from "preact";
import { href, taskRoute, workspaceRoute } from "../state/route";
import { Badge } from "../ui/controls";
import { BudgetBar } from "./budget-bar";
import { limits } from "./limits";
import { amountOf, doubtsOf, formatAgainstBudget, formatAmount, type Measure } from "./spend";
import type { Spender } from "./spenders";
import { standingOf } from "./standing";

const TICKS = 4;

interface Props {
  title: string;
  note: string;
  /** In the order in which to draw them. */
  spenders: Spender[];
  measure: Measure;
  showNamespace: boolean;
}

export function Chart({ title, note, spenders, measure, showNamespace }: Props): JSX.Element {
  const drawn = spenders.slice(0, limits.bars);
  const largest = Math.max(
    ...drawn.flatMap(({ spend }) => [amountOf(spend, measure) ?? 0, spend.budget[measure] ?? 0]),
  );

  const x = scaleLinear([0, largest || 1], [0, 100]).nice(TICKS);
  const max = x.invert(100);
  const ticks = largest > 0 ? x.ticks(TICKS) : [];

  return (
    <section class="panel spending-chart" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <p class="hint">{note}</p>
      </header>
      <table>
        <thead>
          <tr>
            <th scope="col">Name</th>
            <th scope="col" class="plot" aria-label="Chart">
              <svg class="spending-axis" aria-hidden="true">
                {ticks.map((tick) => (
                  <text key={tick} x={`${x(tick)}%`} y="14">
                    {tick === 0 ? 0 : formatAmount(tick, measure, drawn[0]?.spend.source)}
                  </text>
                ))}
              </svg>
            </th>
            <th scope="col" class="amount">
              {measure === "cost" ? "Cost" : "Tokens"}
            </th>
            <th scope="col" class="standing">
              Budget
            </th>
          </tr>
        </thead>
        <tbody>
          {drawn.map(({ kind, namespace, name, spend }) => (
            <tr key={`${kind} ${namespace} ${name}`}>
              <th scope="row">
                <a
                  class="clip"
                  href={href(kind === "Task" ? taskRoute(namespace, name) : workspaceRoute(namespace, name))}
                >
                  {name}
                </a>
                <span class="hint clip">{showNamespace ? `${kind} in ${namespace}` : kind}</span>
              </th>
              <td class="plot">
                <BudgetBar spend={spend} measure={measure} max={max} ticks={ticks} />
              </td>
              <td class="amount" title={doubtsOf(spend).join(" ") || undefined}>
                {formatAgainstBudget(spend, measure)}
              </td>
              <td class="standing">
                <Badge state={standingOf(spend)} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {spenders.length > drawn.length && (
        <p class="hint vacant">
          {(spenders.length - drawn.length).toLocaleString("en")} more are not drawn. Filter by name to find them.
        </p>
      )}
    </section>
  );
}
