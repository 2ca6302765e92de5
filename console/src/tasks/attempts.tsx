import type { Attempt } from "@ptyard/sdk/web";
import type { JSX } from "preact";
import { Markdown } from "../agent/markdown";
import type { AgentTask } from "../api/resources";
import { duration, harmless } from "../text";
import { Ago, Badge } from "../ui/controls";
import { attemptState } from "./attempt-state";
import { ChangeCount } from "./figures";
import { isUnderWay } from "./state";

export function attemptName({ run, number }: Attempt, task: AgentTask): string {
  return (task.status?.run ?? 1) > 1 ? `Run ${run}, attempt ${number}` : `Attempt ${number}`;
}

/** The latest comes first. `summarized` is the one whose message the page already shows. */
export function Attempts(props: { task: AgentTask; attempts: Attempt[]; summarized?: Attempt }): JSX.Element {
  const { task, attempts, summarized } = props;
  const [oldest] = attempts;

  return (
    <section class="panel" aria-label="Attempts">
      <div class="bar">
        <h2>Attempts</h2>
      </div>
      <ol class="task-attempts">
        {attempts.toReversed().map((attempt) => {
          const { run, number, startedMs, finishedMs, changes, error, message } = attempt;
          const isCurrent = isUnderWay(task) && attempt === attempts.at(-1);

          return (
            <li key={`${run} ${number}`}>
              <div class="task-attempt">
                <strong>{attemptName(attempt, task)}</strong>
                <Badge state={attemptState(attempt, isCurrent)} />
                <span class="grow" />
                <span class="hint">{changes && <ChangeCount changes={changes} />}</span>
                <span class="hint">
                  {finishedMs && `took ${duration(finishedMs - startedMs)}, `}
                  <Ago time={finishedMs ?? startedMs} />
                </span>
              </div>
              {error && <p class="bad verbatim">{harmless(error)}</p>}
              {message && attempt !== summarized && (
                <details>
                  <summary>What the agent said</summary>
                  <Markdown text={message} />
                </details>
              )}
            </li>
          );
        })}
        {oldest && oldest.number > 1 && <li class="hint">Earlier attempts are no longer on record.</li>}
      </ol>
    </section>
  );
}
