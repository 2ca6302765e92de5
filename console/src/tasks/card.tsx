import { GitPullRequest } from "lucide-preact";
import type { JSX } from "preact";
import type { Spend } from "../spending/spend";
import { href, taskRoute } from "../state/route";
import { duration, harmless } from "../text";
import { Badge } from "../ui/controls";
import { ChangeCount, Cost } from "./figures";
import type { Entry } from "./lanes";
import { hasPendingRetry, isUnderWay, taskTitle } from "./state";

interface Props {
  entry: Entry;
  spend?: Spend;
  now: number;
  showNamespace: boolean;
  /** Only one card of a column is a stop for the Tab key. */
  isTabStop: boolean;
  onFocus: () => void;
}

export function TaskCard({ entry, spend, now, showNamespace, isTabStop, onFocus }: Props): JSX.Element {
  const { task, state, since } = entry;
  const { namespace, name } = task.metadata;
  const { changes, pullRequest, run = 1 } = task.status ?? {};
  const fullName = showNamespace ? `${namespace} / ${name}` : name;

  // What the task is about says more than that it queues, works or has passed.
  const isTroubled = state.lane === "waiting" || state.lane === "failed";
  const text = harmless(isTroubled ? state.cause : taskTitle(task));
  const tab = task.status?.phase === "AwaitingPermission" ? "conversation" : "overview";

  return (
    <a
      class="task-card"
      href={href(taskRoute(namespace, name, { tab }))}
      tabIndex={isTabStop ? 0 : -1}
      onFocus={onFocus}
    >
      <span class="row">
        <strong class="grow clip" title={fullName}>
          {name}
        </strong>
        <time class="hint" title={new Date(since).toLocaleString()}>
          {duration(now - since)}
        </time>
      </span>
      <span class="task-card-text" title={text}>
        {showNamespace && <strong>{namespace} · </strong>}
        {text}
      </span>
      <span class="row hint">
        <Badge state={state} />
        <span class="grow clip">
          {isUnderWay(task) && hasPendingRetry(task) ? "retry next" : run > 1 && `run ${run}`}
        </span>
        {pullRequest && <GitPullRequest role="img" aria-hidden="false" aria-label="Has a pull request" />}
      </span>
      <span class="row hint task-card-figures">
        <span class="grow clip">{changes && <ChangeCount changes={changes} />}</span>
        {spend && <Cost spend={spend} />}
      </span>
    </a>
  );
}
