import { MessageSquare } from "lucide-preact";
import { useCallback, useLayoutEffect, useRef } from "preact/hooks";
import { mayAttach } from "../api/http";
import { sessionUrl, type AgentSession } from "../api/resources";
import { useNow } from "../state/now";
import { useLoad } from "../state/use-load";
import { agentState } from "../status";
import { Empty, Loading, Notice, Spinner } from "../ui/states";
import { Composer } from "./composer";
import { Entry } from "./entry";
import { useHistory } from "./use-history";

/** A reader who is this near the end, in pixels, is taken along as it grows. */
const NEAR_END = 48;

export function Conversation({ agent, archived }: { agent: AgentSession; archived: boolean }) {
  const url = sessionUrl("AgentSession", agent);
  const { items, truncated, error } = useHistory(url, archived);
  const allowed = useLoad(useCallback((signal) => mayAttach(url, signal), [url])).value;
  const state = agentState(agent, useNow());
  const phase = agent.status?.phase;

  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, [items, phase, allowed]);

  return (
    <>
      {error && <Notice tone="attention">{archived ? error : `Reconnecting: ${error}`}</Notice>}
      <div
        class="transcript"
        role="log"
        aria-label="History"
        ref={scroller}
        onScroll={({ currentTarget: it }) =>
          (following.current = it.scrollHeight - it.scrollTop - it.clientHeight < NEAR_END)
        }
      >
        {!items && !(archived && error) && <Loading />}
        {truncated && <p class="hint">The start of this conversation is not shown.</p>}
        {items?.length === 0 && (
          <Empty icon={MessageSquare} title="Nothing has been said yet">
            <p>A turn goes on when you close this page, and requests for approval wait for you.</p>
          </Empty>
        )}
        {items?.map((item) => (
          <Entry key={item.seq} item={item} url={archived || allowed === false ? undefined : url} />
        ))}
        {/* The history may have gone with the pod, and then only the status knows what happened. */}
        {items && state.lane === "stalled" && phase !== "Working" && items.at(-1)?.type !== "stop" && (
          <Notice>{state.cause}</Notice>
        )}
        {phase === "Working" && (
          <p class="progress">
            <Spinner /> {state.cause ?? "Working…"}
          </p>
        )}
      </div>
      {archived ? null : allowed === false ? (
        <Notice tone="quiet">You may read this conversation, but not prompt or approve.</Notice>
      ) : (
        <Composer
          url={url}
          working={phase === "Working" || phase === "AwaitingPermission"}
          onSent={() => (following.current = true)}
        />
      )}
    </>
  );
}
