import { NotFoundError, type Shell as ShellHandle } from "@ptyard/sdk/web";
import { CirclePlay, Download, Lock, RefreshCw } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { shellOf } from "../api/client";
import { shortName, type Session, type Shell } from "../api/resources";
import { useHandle } from "../api/use-handle";
import { type Right, useRight } from "../state/rights";
import { go, href, type WorkspaceRoute } from "../state/route";
import { useLoad } from "../state/use-load";
import { sessionState, shellState } from "../status";
import "../styles/recordings.css";
import { newTerminal } from "../terminal/dialogs";
import { rightToCreate } from "../terminal/rights";
import { Button } from "../ui/button";
import { IconButton } from "../ui/controls";
import { lazy } from "../ui/lazy";
import { save } from "../ui/save";
import { Empty, Failure, Loading } from "../ui/states";
import { TabStrip } from "../ui/tab-strip";
import { attempt } from "../ui/toasts";
import { parseCast } from "./cast";
import { limits } from "./limits";

const Player = lazy(async () => (await import("./player")).Player);

interface Recorded {
  shell: Shell;
  sessionId: string;
}

export function RecordingPane({ route, shells }: { route: WorkspaceRoute; shells: Shell[] }): VNode {
  // `record` is about a Shell's next session, so any Shell may have recordings.
  const recordedFirst = shells.toSorted((a, b) => Number(Boolean(b.spec.record)) - Number(Boolean(a.spec.record)));
  const shell = shells.find((it) => it.metadata.name === route.shell) ?? recordedFirst[0];
  const sessions: Partial<Session>[] = [shell?.status ?? {}, ...(shell?.status?.previous ?? [])].filter(
    (it) => it.sessionId,
  );
  const session = sessions.find((it) => it.sessionId === route.session) ?? sessions[0];
  const sessionId = session?.sessionId;
  const [unrecorded, setUnrecorded] = useState<string>();

  const tabs = recordedFirst.map((it) => ({
    name: shortName(it),
    href: href({ ...route, shell: it.metadata.name, session: undefined }),
    state: shellState(it),
    current: it === shell,
  }));
  const add = {
    right: rightToCreate(route.namespace),
    onClick: () => newTerminal(route, shells, true),
  };
  const none = (
    <Empty icon={CirclePlay} title={sessionId ? "This session has no recording" : "No recordings"}>
      <p>
        A session is recorded if its Shell has <code>record: true</code> when it starts.
      </p>
      <Button class="primary" {...add}>
        Open a recorded terminal
      </Button>
    </Empty>
  );

  return (
    <section class="pane" aria-label="Recording">
      <TabStrip label="Terminals to replay" tabs={tabs} add={{ ...add, label: "New recorded terminal" }}>
        {shell && sessionId && (
          <>
            <select
              aria-label="Session"
              class="recorded-session"
              value={sessionId}
              onChange={(event) => go({ ...route, session: event.currentTarget.value })}
            >
              {sessions.map((it) => (
                <option key={it.sessionId} value={it.sessionId}>
                  {it.startedAt && `${new Date(it.startedAt).toLocaleString()} · `}
                  {sessionState(it).label}
                </option>
              ))}
            </select>
            {unrecorded !== sessionId && <DownloadButton shell={shell} sessionId={sessionId} />}
          </>
        )}
      </TabStrip>
      {shell && sessionId ? (
        <Recording
          key={sessionId}
          shell={shell}
          sessionId={sessionId}
          isLive={session.phase === "Running"}
          onAbsent={setUnrecorded}
        >
          {none}
        </Recording>
      ) : (
        none
      )}
    </section>
  );
}

interface RecordingProps extends Recorded {
  isLive: boolean;
  /** Is told the session's id if it has no recording, and nothing if it has one. */
  onAbsent: (sessionId?: string) => void;
  /** What is shown if it has none. */
  children: ComponentChildren;
}

function Recording({ shell, sessionId, isLive, onAbsent, children }: RecordingProps) {
  const handle = useHandle(shellOf, shell);
  const mayRead = useRight(rightToRead(shell));
  const { value, error, reload } = useLoad(
    useCallback((signal) => load(handle, sessionId, signal), [handle, sessionId]),
  );

  const isAbsent = Boolean(value && !value.cast);
  useEffect(() => onAbsent(isAbsent ? sessionId : undefined), [isAbsent, sessionId, onAbsent]);

  // The end of a session completes its recording.
  const wasLive = useRef(isLive);
  useEffect(() => {
    if (wasLive.current && !isLive) reload();
    wasLive.current = isLive;
  });

  if (mayRead.allowed === false) {
    return (
      <Empty icon={Lock} title="You may not read this recording">
        <p>{mayRead.reason}</p>
      </Empty>
    );
  }
  if (error) return <Failure title="Cannot load this recording" message={error} retry={reload} />;
  if (!value) return <Loading />;
  if (!value.cast) return <>{children}</>;

  return (
    <>
      {isLive && (
        <div class="bar still-recording">
          <span class="dot active" />
          <span class="grow" role="status">
            Still recording. This goes up to {value.fetchedAt.toLocaleTimeString()}.
          </span>
          <Button onClick={reload}>
            <RefreshCw /> Catch up
          </Button>
        </div>
      )}
      <Player cast={value.cast} />
    </>
  );
}

/** It fetches the recording anew, since the player's copy may be old. */
function DownloadButton({ shell, sessionId }: Recorded) {
  const [busy, setBusy] = useState(false);

  async function download() {
    setBusy(true);
    try {
      const { text } = await shellOf(shell).cast({ sessionId, signal: AbortSignal.timeout(limits.fetchMs) });
      save(`${shell.metadata.name}-${sessionId}.cast`, new Blob([text]));
    } finally {
      setBusy(false);
    }
  }

  return (
    <IconButton
      icon={Download}
      label="Download recording"
      right={rightToRead(shell)}
      busy={busy}
      onClick={() => attempt(download(), "Could not download the recording")}
    />
  );
}

function rightToRead({ metadata: { namespace, name } }: Shell): Right {
  return { verb: "get", resource: "shells", subresource: "log", namespace, name };
}

async function load(shell: ShellHandle, sessionId: string, stop: AbortSignal) {
  const fetchedAt = new Date();
  const signal = AbortSignal.any([stop, AbortSignal.timeout(limits.fetchMs)]);
  try {
    const { text } = await shell.cast({ sessionId, signal });
    return { fetchedAt, cast: parseCast(text) };
  } catch (error) {
    if (error instanceof NotFoundError) return { fetchedAt };
    throw error;
  }
}
