// The content of a workspace's tabs. Each pane has a place of its own, so that it stays mounted for as long as it shows.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { summary, type Workspace } from "../api/resources";
import { useCell } from "../state/cell";
import { membersOf } from "../state/inventory";
import { inventory } from "../state/live";
import type { Tab, WorkspaceRoute } from "../state/route";
import { isArchived, isResting, workspaceState } from "../status";
import { harmless } from "../text";
import { lazy } from "../ui/lazy";
import { Boundary, Failure, Loading, Notice } from "../ui/states";
import { Details } from "./details";
import { Ports } from "./ports";
import { Resting } from "./resting";
import { setupFailure } from "./setup-failure";

const TerminalPane = lazy(async () => (await import("../terminal/pane")).TerminalPane);
const AgentPane = lazy(async () => (await import("../agent/pane")).AgentPane);
const FilePane = lazy(async () => (await import("../files/pane")).FilePane);
const RecordingPane = lazy(async () => (await import("../recordings/pane")).RecordingPane);
const Settings = lazy(async () => (await import("./settings/settings")).Settings);

/** Whether a tab has nothing to show while the workspace has no pod, and says so itself. */
export function hasOwnRestingView(tab: Tab, workspace: Workspace): boolean {
  if (tab === "files") return true;
  return !isArchived(workspace) && (tab === "terminals" || tab === "split" || tab === "recordings");
}

/** What stands in for a pane that needs a pod. A sidecar that has reported serves even while the setup runs or fails. */
function placeholderFor(workspace: Workspace): JSX.Element | undefined {
  if (!isResting(workspace) && workspace.status?.bootId) return undefined;

  const message = harmless(summary(workspace));
  let content = <Loading>{message}</Loading>;
  if (isResting(workspace)) {
    content = <Resting workspace={workspace} />;
  } else if (workspaceState(workspace).tone === "bad") {
    content = <Failure title="This workspace cannot start" message={message} />;
  }
  return <div class="pane">{content}</div>;
}

export function Panes({ route, workspace }: { route: WorkspaceRoute; workspace: Workspace }): JSX.Element {
  const { tab } = route;
  const all = useCell(inventory);
  const archived = isArchived(workspace);
  const placeholder = placeholderFor(workspace);

  // Once the sessions have been on the page they stay while a new pod starts, with their scrollback.
  const canShowSessions = !placeholder || archived;
  const [hasShownSessions, setHasShownSessions] = useState(canShowSessions);
  if (canShowSessions && !hasShownSessions) setHasShownSessions(true);

  const isListed = [all.Shell, all.AgentSession].every(({ objects, error }) => objects ?? error);
  const keepsSessions = canShowSessions || (hasShownSessions && !isResting(workspace));
  const isSessionTab = tab === "terminals" || tab === "agent" || tab === "split" || tab === "recordings";
  // A conversation has a draft to show, and a prompt wakes its workspace.
  const isAgentAsleep = tab === "agent" && isResting(workspace);
  const showsSessions = isSessionTab && isListed && (keepsSessions || isAgentAsleep);
  const showsPlaceholder = tab === "files" ? Boolean(placeholder) : isSessionTab && !showsSessions;

  const shells = membersOf(workspace, all.Shell);
  const agents = membersOf(workspace, all.AgentSession);
  const { tone } = workspaceState(workspace);
  const needsNotice = (tone === "bad" || tone === "active") && !showsPlaceholder && !setupFailure(workspace);

  return (
    <>
      <div class="panes">
        {isSessionTab && !showsSessions && (keepsSessions ? <Loading /> : placeholder)}
        {showsSessions && (tab === "terminals" || tab === "split") && (
          <Boundary key="terminal">
            <TerminalPane route={route} shells={shells} archived={archived} />
          </Boundary>
        )}
        {showsSessions && (tab === "agent" || tab === "split") && (
          <Boundary key="agent">
            <AgentPane route={route} agents={agents} />
          </Boundary>
        )}
        <Boundary key={`${tab} tab`}>
          {showsSessions && tab === "recordings" && <RecordingPane route={route} shells={shells} />}
          {tab === "files" && <FilePane route={route} workspace={workspace} placeholder={placeholder} />}
          {tab === "ports" && <Ports route={route} workspace={workspace} />}
          {tab === "details" && <Details route={route} workspace={workspace} />}
          {tab === "settings" && <Settings workspace={workspace} />}
        </Boundary>
      </div>
      {needsNotice && <Notice tone={tone}>{harmless(summary(workspace))}</Notice>}
    </>
  );
}
