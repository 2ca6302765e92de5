import { ExternalLink, GitBranch, GitPullRequest } from "lucide-preact";
import type { JSX } from "preact";
import { href, workspaceRoute, type Route, type TaskRoute } from "../state/route";
import { harmless, webAddress } from "../text";
import { Ago } from "../ui/controls";
import { setupFailure } from "../workspace/setup-failure";
import type { Family } from "./family";
import { ChangeCount, Cost } from "./figures";
import { hasPendingRetry, isUnderWay, stateSince, taskState, taskTitle } from "./state";

/** What the task is for and how it stands, above every tab. */
export function Verdict({
  family: { task, workspace, spend },
  route,
}: {
  family: Family;
  route: TaskRoute;
}): JSX.Element {
  const state = taskState(task);
  const { changes, branch, pullRequest, phase, reason } = task.status ?? {};

  return (
    <section class={`task-verdict ${state.tone}`} aria-label="Status">
      <div class="task-verdict-text">
        <h2 class="clip">{harmless(taskTitle(task))}</h2>
        <p role="status">
          {harmless(state.cause)}
          {isUnderWay(task) && hasPendingRetry(task) && ". A retry follows this run"}
          {phase === "AwaitingPermission" && route.tab !== "conversation" && (
            <Pointer route={{ ...route, tab: "conversation" }}>See the request</Pointer>
          )}
          {state.lane === "failed" && reason === "VerifyFailed" && route.tab !== "verify" && (
            <Pointer route={{ ...route, tab: "verify" }}>See what it printed</Pointer>
          )}
          {workspace && setupFailure(workspace) && (
            <Pointer route={workspaceRoute(route.namespace, route.name, { tab: "details", log: "setup" })}>
              See the setup log
            </Pointer>
          )}
        </p>
      </div>

      <div class="task-verdict-figures">
        {changes && <ChangeCount changes={changes} />}
        {spend && <Cost spend={spend} />}
        <Ago time={stateSince(task)} />
        {branch && !pullRequest && (
          <span class="task-figure">
            <GitBranch role="img" aria-hidden="false" aria-label="Branch" />
            <span class="clip">{harmless(branch)}</span>
          </span>
        )}
        {pullRequest && <PullRequest url={pullRequest} />}
      </div>
    </section>
  );
}

const Pointer = ({ route, children }: { route: Route; children: string }) => (
  <>
    {". "}
    <a class="task-link" href={href(route)}>
      {children}
    </a>
  </>
);

/** The address is a forge's word, so only one for the web becomes a link. */
function PullRequest({ url }: { url: string }) {
  const address = webAddress(url);
  if (!address) return <span class="verbatim">Pull request: {harmless(url)}</span>;

  const number = /\/(\d+)$/.exec(address)?.[1];
  return (
    <a class="button" href={address} title={address} target="_blank" rel="noopener noreferrer">
      <GitPullRequest /> Pull request{number && ` #${number}`} <ExternalLink class="quiet" />
    </a>
  );
}
