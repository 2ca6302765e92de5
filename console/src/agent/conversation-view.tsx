import { MessageSquare, X } from "lucide-preact";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { conversationOf } from "../api/client";
import { summary, type AgentSession } from "../api/resources";
import { useHandle } from "../api/use-handle";
import { useNow } from "../state/now";
import { useRight } from "../state/rights";
import { agentState, archiveDoubt } from "../status";
import "../styles/agent.css";
import { IconButton } from "../ui/controls";
import { Empty, Loading, Notice } from "../ui/states";
import { useFollowEnd } from "../ui/use-follow-end";
import { Composer } from "./composer";
import { execRight } from "./controls";
import { FocusKeeper } from "./focus-keeper";
import { HistoryList } from "./history-list";
import type { Item } from "./items";
import { Progress } from "./progress";
import { activityOf, toRows } from "./rows";
import { promptObstacle, sourceOf, useWorkspaceOf } from "./source";
import { FullHistory } from "./tool-body";
import { useApprovals } from "./use-approvals";
import { useCommands } from "./use-commands";
import { useHistory } from "./use-history";

interface Props {
  session: AgentSession;
  /** Leaves out the field for prompts. Approvals and the means to stop work stay. */
  readOnly?: boolean;
  /** Where a turn's changes are shown. With it, each turn that changed files links there. */
  changesHref?: (turn: number) => string;
}

const NO_ITEMS: Item[] = [];

/** One conversation, live or from the archive. Reading it wakes nothing. */
export function ConversationView(props: Props): VNode {
  return <View key={props.session.metadata.uid} {...props} />;
}

function View({ session, readOnly, changesHref }: Props): VNode {
  const conversation = useHandle(conversationOf, session);
  const workspace = useWorkspaceOf(session);
  const source = sourceOf(session, workspace);
  const { isLive } = source;
  const phase = session.status?.phase ?? "Pending";
  const state = agentState(session, useNow());

  const { allowed, reason } = useRight(execRight(session));
  const controls = useMemo(
    () => ({ conversation, verdict: { allowed, reason }, isLive }),
    [conversation, allowed, reason, isLive],
  );

  const isStarted = phase !== "Pending";
  const { snapshot, error } = useHistory(conversation, source, isStarted);
  const items = snapshot?.items ?? NO_ITEMS;
  const last = items.findLast((item) => item.type === "end" || item.type === "gap");
  // After a gap, a turn may be running whose start the history lacks.
  const mayRunUnseen = last?.type === "gap" && (phase === "Working" || phase === "AwaitingPermission");
  const isWorking = isLive && (snapshot?.running !== undefined || mayRunUnseen);

  const activity = useMemo(() => activityOf(items, isWorking, mayRunUnseen), [items, isWorking, mayRunUnseen]);
  const log = useCommands(conversation, { ...source, isLive: isLive && snapshot !== undefined }, activity);
  const rows = useMemo(() => toRows(items, log.commands), [items, log.commands]);
  const { offer, lostRace, dismissLostRace } = useApprovals(conversation, items);
  const scroller = useFollowEnd(rows);

  // The history may have gone with the pod, and then only the status knows what happened.
  const showsFailure = last?.type === "end" && last.reason !== "end_turn";
  const isStalled = state.lane === "stalled" && !isWorking && !showsFailure;

  return (
    <div class="conversation">
      {error && <Notice tone="attention">{isLive ? `The history is not up to date: ${error}` : error}</Notice>}
      {!error && log.error && isWorking && <Notice tone="attention">Commands are not shown live: {log.error}</Notice>}

      <div
        class="transcript"
        role="log"
        aria-label="History"
        tabIndex={0}
        ref={scroller.ref}
        onScroll={scroller.onScroll}
      >
        {!snapshot && !error && !isStalled && <Loading>{isStarted ? undefined : summary(session)}</Loading>}
        {snapshot?.isTrimmed && (
          <Notice tone="attention">
            The start of this conversation is not shown. <FullHistory />
          </Notice>
        )}
        {snapshot?.items.length === 0 && (
          <Empty icon={MessageSquare} title="Nothing has been said yet">
            <p>A turn goes on when you close this page, and requests for approval wait for you.</p>
          </Empty>
        )}
        <HistoryList rows={rows} offer={offer} controls={controls} changesHref={changesHref} onGrow={scroller.follow} />
        {snapshot && !isLive && workspace && archiveDoubt(workspace) && (
          <Notice tone="attention">The archive may lack the end of this conversation.</Notice>
        )}
        {isStalled && (snapshot || !isStarted) && <Notice>{state.cause}</Notice>}
      </div>

      <div class="conversation-dock" tabIndex={-1}>
        {lostRace && (
          <FocusKeeper>
            <div class="lost-race">
              <Notice>Your answer came too late: {lostRace}.</Notice>
              <IconButton icon={X} label="Dismiss" onClick={dismissLostRace} />
            </div>
          </FocusKeeper>
        )}
        {isWorking && (
          <Progress
            controls={controls}
            turn={snapshot?.running}
            hasQueue={items.some((item) => item.type === "prompt" && item.state === "queued")}
            isAsking={offer !== undefined}
            cause={state.lane === "stalled" ? state.cause : undefined}
          />
        )}
        {!readOnly && allowed === false && (
          <Notice tone="quiet">You may read this conversation, but not prompt or approve.</Notice>
        )}
        {!readOnly && allowed !== false && (
          <Composer
            session={session}
            verdict={controls.verdict}
            items={items}
            placeholder={placeholder(isWorking, workspace?.status?.phase === "Sleeping")}
            obstacle={promptObstacle(workspace)}
            onSend={scroller.resume}
          />
        )}
      </div>
    </div>
  );
}

function placeholder(isWorking: boolean, isAsleep: boolean): string {
  if (isAsleep) return "A prompt wakes the workspace…";
  return isWorking ? "Queue another prompt…" : "Tell the agent what to do…";
}
