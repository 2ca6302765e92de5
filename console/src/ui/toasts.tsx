// Reports on actions that have no form of their own.

import { CircleAlert, CircleCheck, X } from "lucide-preact";
import type { JSX } from "preact";
import { Cell, useCell } from "../state/cell";
import { count, cut, harmless, messageOf } from "../text";
import { IconButton } from "./controls";
import { keepFocusInPage } from "./focus";
import { limits } from "./limits";

interface Toast {
  message: string;
  failed: boolean;
}

/** The newest first. */
const toasts = new Cell<Toast[]>([]);
const droppedFailures = new Cell(0);

function show(text: string, failed: boolean): Toast {
  const toast = { message: harmless(cut(text, limits.toastChars)), failed };
  const all = [toast, ...toasts.value.filter((it) => it.message !== toast.message)];
  const dropped = all.slice(limits.toasts).filter((it) => it.failed);

  toasts.set(all.slice(0, limits.toasts));
  droppedFailures.set(droppedFailures.value + dropped.length);
  return toast;
}

function dismiss(toast: Toast) {
  toasts.set(toasts.value.filter((it) => it !== toast));
  if (toasts.value.length === 0) droppedFailures.set(0);
}

/** Shows a failure until it is dismissed. */
export function reportFailure(message: string): void {
  show(message, true);
}

/** Says for a few seconds that something worked, where the page shows no other sign of it. */
export function notify(message: string): void {
  const toast = show(message, false);
  setTimeout(() => dismiss(toast), limits.confirmationMs);
}

/** Reports an action's failure. `context`, such as "Could not wake demo", goes before the server's message. */
export function attempt(action: Promise<unknown>, context?: string): void {
  action.catch((error) => reportFailure(context ? `${context}: ${messageOf(error)}` : messageOf(error)));
}

export function Toasts(): JSX.Element {
  const shown = useCell(toasts);
  const dropped = useCell(droppedFailures);

  return (
    <div class="toasts">
      {shown.map((toast) => (
        <div
          key={toast.message}
          class={`toast ${toast.failed ? "bad" : "good"}`}
          role={toast.failed ? "alert" : "status"}
        >
          {toast.failed ? <CircleAlert /> : <CircleCheck />}
          <span class="grow">{toast.message}</span>
          <IconButton
            icon={X}
            label="Dismiss"
            onClick={() => {
              keepFocusInPage();
              dismiss(toast);
            }}
          />
        </div>
      ))}
      {dropped > 0 && <p class="toast bad">And {count(dropped, "earlier failure")}.</p>}
    </div>
  );
}
