import type { Attempt, Task } from "@ptyard/sdk/web";
import type { JSX } from "preact";
import { Markdown } from "../agent/markdown";
import type { AgentTask } from "../api/resources";
import { cut, harmless } from "../text";
import { attemptName, Attempts } from "./attempts";
import { Facts, Usage } from "./facts";
import type { Family } from "./family";
import { hasCancelledPrompt, hasLineComments, hasUnsentPrompt } from "./follow-up";
import { limits } from "./limits";
import { RecordsNotices } from "./records-notices";
import { firstPrompt, hasVerdict, isFirstPromptCut } from "./state";
import { useRecords } from "./use-records";
import { VerdictNotices } from "./verdict-notices";

const readSummary = (task: Task, signal: AbortSignal) => task.summary({ signal });

export function Overview({ family }: { family: Family }): JSX.Element {
  const { task, spend } = family;
  const records = useRecords(family, readSummary);
  const attempts = records.value?.attempts ?? [];
  const summarized = attempts.findLast((attempt) => attempt.message);

  let absence = hasVerdict(task) ? "The agent left no summary." : "The agent has not ended an attempt yet.";
  if (records.isLoading) absence = "Loading…";

  return (
    <div class="page-body task-overview" tabIndex={0} role="region" aria-label="Overview">
      <div class="task-column">
        <section class="panel" aria-label="Summary">
          <div class="bar">
            <h2 class="grow">Summary</h2>
            {summarized && <span class="hint task-byline">The agent's words · {attemptName(summarized, task)}</span>}
          </div>
          <RecordsNotices records={records} />
          <VerdictNotices family={family} attempts={attempts} />
          {summarized && <Summary task={task} attempt={summarized} />}
          {!summarized && !records.error && <p class="hint vacant">{absence}</p>}
        </section>
        {attempts.length > 0 && <Attempts task={task} attempts={attempts} summarized={summarized} />}
        <Prompts task={task} />
      </div>

      <div class="task-column">
        {spend && <Usage spend={spend} />}
        <Facts family={family} />
      </div>
    </div>
  );
}

/** An agent may claim a success that it has not had, so a summary that the verdict does not back is marked. */
function Summary({ task, attempt }: { task: AgentTask; attempt: Attempt }) {
  const { run, attempts } = task.status ?? {};
  const isLatest = attempt.run === run && attempt.number === attempts;

  let caveat: string | undefined;
  if (attempt.state === "VerifyFailed") caveat = "Verify failed after the agent said this.";
  else if (!isLatest) caveat = "This is from an earlier attempt.";
  else if (task.status?.phase === "Failed") caveat = "The task failed after the agent said this.";

  return (
    <div class="task-text">
      {caveat && <p class="attention task-caveat">{caveat}</p>}
      <Markdown text={attempt.message ?? ""} />
    </div>
  );
}

function Prompts({ task }: { task: AgentTask }) {
  const first = firstPrompt(task);
  const { prompt, verify } = task.spec;

  let latest = "Latest prompt";
  if (hasCancelledPrompt(task)) latest = "Latest prompt, which was cancelled and may not have run";
  if (hasUnsentPrompt(task)) latest = hasVerdict(task) ? "Latest prompt, which never ran" : "Next prompt";

  return (
    <section class="panel" aria-label="Prompt">
      <div class="bar">
        <h2>Prompt</h2>
      </div>
      <div class="task-text">
        <PromptText text={first ?? prompt} />
        {isFirstPromptCut(task) && <p class="attention task-caveat">Only the start of this prompt has been kept.</p>}
        {first && (
          <>
            <h3>{latest}</h3>
            <PromptText text={prompt} />
          </>
        )}
        <h3>Verify</h3>
        {verify ? (
          <pre class="verbatim">{harmless(verify)}</pre>
        ) : (
          <p class="quiet">None, so nothing checks the result.</p>
        )}
      </div>
    </section>
  );
}

/** A review is written in Markdown. Any other prompt shows as it was typed. */
function PromptText({ text }: { text: string }) {
  const shown = cut(text, limits.shownPromptChars);
  return hasLineComments(shown) ? <Markdown text={shown} /> : <p class="verbatim">{harmless(shown)}</p>;
}
