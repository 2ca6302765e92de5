import { History, X } from "lucide-preact";
import type { JSX } from "preact";
import { Cell, useCell } from "../state/cell";
import { Ago, IconButton } from "../ui/controls";
import type { Ending } from "./ending";
import { limits } from "./limits";

const KEY = "ptyard.dismissedEndings";

/** The ids of sessions, the latest last. */
const dismissed = new Cell(localStorage.getItem(KEY)?.split(" ") ?? []);

function dismiss(sessionId: string) {
  dismissed.set([...dismissed.value, sessionId].slice(-limits.dismissedNotices));
  try {
    localStorage.setItem(KEY, dismissed.value.join(" "));
  } catch {
    // Storage is full, so the notice comes back after a reload.
  }
}

interface Props {
  ending: Ending;
  /** Whether a later session is running. */
  isReplaced: boolean;
  showsOutput: boolean;
  onShowOutput: (shows: boolean) => void;
}

/** Says what became of the last session. It stays until it is dismissed, which takes a new session. */
export function EndingNotice({ ending, isReplaced, showsOutput, onShowOutput }: Props): JSX.Element | null {
  const isDismissed = useCell(dismissed).includes(ending.sessionId);
  if (isDismissed && !showsOutput) return null;

  const time = new Date(ending.finishedAt).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

  function close() {
    onShowOutput(false);
    dismiss(ending.sessionId);
    document.activeElement?.closest(".pane")?.querySelector<HTMLElement>("[aria-current=page]")?.focus();
  }

  return (
    <div class={`notice session-ending ${ending.tone}`}>
      <History />
      <p role="status">
        The {ending.isCurrent ? "session" : "last session"} {ending.what}.{isReplaced && " This is a new one."}{" "}
        <span class="when">
          {time} (<Ago time={ending.finishedAt} />)
        </span>
      </p>
      {!ending.isCurrent && (
        <>
          <button onClick={() => onShowOutput(!showsOutput)}>{showsOutput ? "Back" : "Its output"}</button>
          <IconButton icon={X} label="Dismiss this notice" onClick={close} />
        </>
      )}
    </div>
  );
}
