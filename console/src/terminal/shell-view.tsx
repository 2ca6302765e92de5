import { LogOut, SquareTerminal } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { shellOf } from "../api/client";
import { condition, summary, type Shell } from "../api/resources";
import { signedOut } from "../api/token";
import { useCell } from "../state/cell";
import { useRight } from "../state/rights";
import { Button } from "../ui/controls";
import { lazy } from "../ui/lazy";
import { Empty, Failure, Loading } from "../ui/states";
import { attempt } from "../ui/toasts";
import { lastEnding } from "./ending";
import { EndingNotice } from "./ending-notice";
import { rightsToType, rightTo } from "./rights";
import { SessionRecord } from "./session-record";

const LiveTerminal = lazy(async () => (await import("./live-terminal")).LiveTerminal);

interface Props {
  shell: Shell;
  readOnly: boolean;
  /** Whether the workspace has no pod, so that there are only records to show. */
  archived: boolean;
}

/** A Shell's current session, below a notice of how the last one ended. */
export function ShellView(props: Props): JSX.Element {
  const { shell } = props;
  const [openedSession, setOpenedSession] = useState<string>();
  const isSignedOut = useCell(signedOut);
  if (isSignedOut) return <Empty icon={LogOut} title="You are signed out, so this terminal is closed" />;

  const ending = lastEnding(shell);
  const showsOutput = ending !== undefined && ending.sessionId === openedSession;

  return (
    <>
      {ending && (
        <EndingNotice
          ending={ending}
          isReplaced={shell.status?.phase === "Running" && !showsOutput}
          showsOutput={showsOutput}
          onShowOutput={(shows) => setOpenedSession(shows ? ending.sessionId : undefined)}
        />
      )}
      {showsOutput ? <SessionRecord shell={shell} sessionId={ending.sessionId} /> : <CurrentSession {...props} />}
    </>
  );
}

function CurrentSession({ shell, readOnly, archived }: Props) {
  const mayType = useRight(rightsToType(shell)).allowed;
  const { phase = "Pending", sessionId } = shell.status ?? {};

  if (archived && sessionId) return <SessionRecord shell={shell} sessionId={sessionId} />;
  if (archived) return <Empty icon={SquareTerminal} title="This terminal has no session to show" />;

  if (shell.spec.stopped) {
    const start = () => attempt(shellOf(shell).update({ stopped: false }), "Could not start the terminal");
    return (
      <Empty icon={SquareTerminal} title="This terminal is stopped">
        <Button right={rightTo("patch", shell)} onClick={start}>
          Start
        </Button>
      </Empty>
    );
  }
  if (phase === "Failed" || (phase === "Pending" && condition(shell, "Stalled")?.status === "True")) {
    return <Failure title="This terminal could not start" message={summary(shell)} />;
  }
  if (phase === "Pending" || phase === "Suspended") return <Loading>{summary(shell)}</Loading>;
  if (!sessionId) return <Failure title="This terminal has no session" message={summary(shell)} />;
  if (mayType === undefined) return <Loading />;

  return <LiveTerminal key={sessionId} shell={shell} sessionId={sessionId} writable={mayType && !readOnly} />;
}
