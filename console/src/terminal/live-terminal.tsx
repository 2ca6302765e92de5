import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Shell } from "../api/resources";
import { Cell, useCell } from "../state/cell";
import { connection, isCutOff } from "../state/connection";
import type { State } from "../status";
import { count, harmless } from "../text";
import { Dot } from "../ui/controls";
import { Notice } from "../ui/states";
import { describeEnd } from "./ending";
import { openSession } from "./kept-sessions";
import { SessionRecord } from "./session-record";
import { isFinal, type TerminalSession, type TerminalState } from "./terminal-session";

const LINKS = {
  connecting: { label: "Connecting…", tone: "active" },
  connected: { label: "Connected", tone: "good" },
  frozen: { label: "Frozen", tone: "attention" },
  reconnecting: { label: "Reconnecting…", tone: "attention" },
  ended: { label: "Ended", tone: "quiet" },
} satisfies Record<string, State>;

const UNOPENED = new Cell<TerminalState>({ link: { state: "connecting" } });

interface Props {
  shell: Shell;
  sessionId: string;
  writable: boolean;
}

export function LiveTerminal({ shell, sessionId, writable }: Props): JSX.Element {
  const parent = useRef<HTMLDivElement>(null);
  const [session, setSession] = useState<TerminalSession>();
  const { link, size, title, notice, warning, hasOutput, hasSkipped } = useCell(session?.state ?? UNOPENED);
  const { namespace, name, uid } = shell.metadata;

  useLayoutEffect(() => {
    if (!parent.current) return;
    const session = openSession({ metadata: { namespace, name, uid } }, sessionId, parent.current);
    session.show(parent.current, writable);
    setSession(session);
    return () => session.hide();
  }, [namespace, name, uid, sessionId, writable]);

  const { cwd = "", clients = 0, finishedAt, conditions } = shell.status ?? {};
  const isPodSilent = conditions?.some(({ type, reason }) => type === "Ready" && reason === "Unreachable");
  const isFrozen = isCutOff(useCell(connection)) && link.state === "connected";
  const status = LINKS[isFrozen ? "frozen" : link.state];
  const end = link.state === "ended" ? link.end : undefined;

  // A session of an earlier pod sends no screen, but its output is kept.
  if (end && isFinal(end) && !hasOutput && finishedAt) return <SessionRecord shell={shell} sessionId={sessionId} />;

  const messages = [];
  // Once the status has the end, the notice above the terminal tells it.
  if (end && !(isFinal(end) && finishedAt)) messages.push(describeEnd(end));
  if (isFrozen || link.state === "reconnecting") {
    messages.push(
      `The connection is cut, so this screen is not current.${writable ? " What you type is sent once it is back." : ""}`,
    );
  }
  if (warning) messages.push(warning);

  return (
    <div class="terminal-frame">
      <div class="viewport">
        <div class="viewport-scroll" ref={parent} />
      </div>
      {messages.length > 0 && <Notice tone="attention">{messages.join(" ")}</Notice>}
      <footer class="statusline">
        <Dot state={status} />
        <span role="status">{status.label}</span>
        {!writable && <span class="tag">Read-only</span>}
        {shell.spec.record && <span class="tag">Recorded</span>}
        {end && !isFinal(end) && <button onClick={() => session?.attach()}>Connect again</button>}
        <bdi class="grow clip" data-testid="title">
          {title || harmless(cwd)}
        </bdi>
        {/* These can last an hour, so they must not cover the terminal's last lines. */}
        {notice && !end && (
          <strong class="attention clip" role="alert" title={notice}>
            {notice}
          </strong>
        )}
        {isPodSilent && !end && <strong class="attention clip">The operator cannot reach the pod</strong>}
        {hasSkipped && <span class="clip">Some output was skipped</span>}
        {clients > 1 && <span>{count(clients, "client")}</span>}
        {writable && <span class="roomy-only">Ctrl-] leaves</span>}
        {size && <span data-testid="size">{`${size.cols}×${size.rows}`}</span>}
      </footer>
    </div>
  );
}
