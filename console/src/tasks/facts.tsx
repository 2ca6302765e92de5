import type { ComponentChildren, JSX } from "preact";
import { BudgetBar } from "../spending/budget-bar";
import { doubtsOf, formatAgainstBudget, type Measure, type Spend } from "../spending/spend";
import { href, workspaceRoute } from "../state/route";
import { workspaceState } from "../status";
import { duration, harmless } from "../text";
import { Ago } from "../ui/controls";
import type { Family } from "./family";
import { hasVerdict, isUnderWay, maxAttempts } from "./state";

function Fact({ label, children }: { label: string; children: ComponentChildren }) {
  if (!children) return null;

  return (
    <div>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </div>
  );
}

export function Facts({ family: { task, workspace } }: { family: Family }): JSX.Element {
  const { metadata, spec, status = {} } = task;
  const { startedAt, finishedAt, source, commit } = status;
  const branch = status.branch ?? (spec.deliver && `${spec.deliver.branch} (not pushed)`);
  const took = hasVerdict(task) && startedAt && finishedAt && duration(Date.parse(finishedAt) - Date.parse(startedAt));
  const hasRun = hasVerdict(task) || isUnderWay(task);

  return (
    <section class="panel" aria-label="Details">
      <div class="bar">
        <h2>Details</h2>
      </div>
      <dl class="task-facts">
        <Fact label="Repository">{source && harmless(source.git)}</Fact>
        <Fact label="Branch">{harmless(branch ?? "None: the result stays in the workspace")}</Fact>
        <Fact label="Commit">{commit && <code title={commit}>{commit.slice(0, 12)}</code>}</Fact>
        <Fact label="Template">{spec.template}</Fact>
        <Fact label="Directory">{spec.workingDir && harmless(spec.workingDir)}</Fact>
        <Fact label="Workspace">
          {workspace && (
            <>
              <a class="task-link" href={href(workspaceRoute(metadata.namespace, metadata.name))}>
                {metadata.name}
              </a>{" "}
              <span class="quiet">{workspaceState(workspace).label}</span>
            </>
          )}
        </Fact>
        <Fact label="Attempts">{`${hasRun ? (status.attempts ?? 0) : 0} of ${maxAttempts(task)}`}</Fact>
        <Fact label="Priority">{spec.priority}</Fact>
        <Fact label="Timeout">{spec.timeout}</Fact>
        <Fact label="Created">
          <Ago time={metadata.creationTimestamp} />
        </Fact>
        <Fact label="Run took">{took}</Fact>
      </dl>
    </section>
  );
}

export function Usage({ spend }: { spend: Spend }): JSX.Element {
  const source = {
    broker:
      "Counted at the broker, in the currency of its prices. It sees every call, so the agent's own count may be lower.",
    agent: "As the agent reports it.",
  };

  const figure = (measure: Measure) => (
    <>
      {formatAgainstBudget(spend, measure)}
      {spend.budget[measure] !== undefined && <BudgetBar spend={spend} measure={measure} />}
    </>
  );

  return (
    <section class="panel" aria-label="Spending">
      <div class="bar">
        <h2>Spending</h2>
      </div>
      <dl class="task-facts">
        <Fact label="Cost">{figure("cost")}</Fact>
        <Fact label="Tokens">{figure("tokens")}</Fact>
      </dl>
      <p class="hint task-note">{[spend.source && source[spend.source], ...doubtsOf(spend)].join(" ")}</p>
    </section>
  );
}
