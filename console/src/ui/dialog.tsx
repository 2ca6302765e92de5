// Modal forms. They are drawn at the top of the page, so nothing that happens to their opener closes them.

import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Cell, useCell } from "../state/cell";
import { connection, isCutOff } from "../state/connection";
import { useLeaveGuard } from "../state/leave-guard";
import { config } from "../state/live";
import type { Right } from "../state/rights";
import { harmless, messageOf } from "../text";
import { Button } from "./button";
import { keepFocusInPage } from "./focus";
import { Notice, Spinner } from "./states";
import { reportFailure } from "./toasts";

export { Check, Field, NameField, Select, TextArea } from "./fields";

export interface DialogOptions {
  title: string;
  /** What it acts on, where one page opens dialogs of the same title for several things. */
  subject?: string;
  body: ComponentChildren;
  action: string;
  /** The label of the button that closes it, for where "Cancel" could be taken for the action. */
  dismiss?: string;
  danger?: boolean;
  wide?: boolean;
  /** What is typed is only a search, so Escape may discard it. */
  disposable?: boolean;
  /** What the action needs. */
  right?: Right | Right[];
  /** `field` gives a named input's trimmed value, and nothing for a blank one. A failure keeps the dialog open. */
  submit: (field: (name: string) => string | undefined, form: FormData) => Promise<unknown>;
}

interface OpenDialog extends DialogOptions {
  id: number;
  /** Its title and subject, and where it was opened. Elsewhere the same title acts on something else. */
  identity: string;
  /** It was closed before its action had ended, and keeps its text in case that fails. */
  isHidden: boolean;
}

/** A dialog that opens while another is open goes on top, and leaves the other's text alone. */
const stack = new Cell<OpenDialog[]>([]);
let lastId = 0;

export function openDialog(options: DialogOptions): void {
  const identity = JSON.stringify([options.title, options.subject, location.hash, config.value]);
  const same = stack.value.find((it) => it.identity === identity);
  if (same) setHidden(same.id, false);
  else stack.set([...stack.value, { ...options, id: ++lastId, identity, isHidden: false }]);
}

function setHidden(id: number, isHidden: boolean) {
  stack.set(stack.value.map((it) => (it.id === id ? { ...it, isHidden } : it)));
}

function remove(id: number) {
  stack.set(stack.value.filter((it) => it.id !== id));
}

export function Dialogs(): JSX.Element {
  return (
    <>
      {useCell(stack).map((dialog) => (
        <Dialog key={dialog.id} {...dialog} />
      ))}
    </>
  );
}

function Dialog(props: OpenDialog) {
  const { id, isHidden, title, body, action, dismiss = "Cancel", danger, wide, disposable, right, submit } = props;
  const element = useRef<HTMLDialogElement>(null);
  const wasHidden = useRef(false);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  const [typed, setTyped] = useState(false);
  const [escaped, setEscaped] = useState(false);
  const isCut = isCutOff(useCell(connection));

  useLayoutEffect(() => {
    if (isHidden) return;
    element.current?.showModal();
    // When it comes back, the person may be typing something else, which must not go into a field or submit it.
    if (wasHidden.current) element.current?.focus();
  }, [isHidden]);
  useLeaveGuard(typed);

  // Notices stand at the end of the form, which in a long one is out of sight.
  useLayoutEffect(() => {
    if (error || escaped) element.current?.querySelector("form > footer")?.scrollIntoView({ block: "nearest" });
  }, [error, escaped, isHidden]);

  async function send(form: FormData) {
    const dialog = element.current;
    const field = (name: string) => (form.get(name) as string | null)?.trim() || undefined;
    setBusy(true);
    setError(undefined);
    setEscaped(false);

    try {
      await submit(field, form);
    } catch (error) {
      setBusy(false);
      setError(messageOf(error));
      if (stack.value.some((it) => it.id === id && it.isHidden)) setHidden(id, false);
      else if (!dialog?.open) reportFailure(`${title}: ${messageOf(error)}`);
      return;
    }

    const wasOpen = dialog?.open;
    dialog?.close();
    remove(id);
    if (wasOpen) keepFocusInPage();
  }

  function onSubmit(event: SubmitEvent) {
    event.preventDefault();
    if (!busy) void send(new FormData(event.currentTarget as HTMLFormElement));
  }

  function onInput({ target }: Event) {
    const isText = (target as Element).matches("textarea, input:not([type=checkbox], [type=radio])");
    if (isText && !disposable) setTyped(true);
    setEscaped(false);
  }

  function refuseEscape(event: Event) {
    if (!typed || busy) return;
    event.preventDefault();
    setEscaped(true);
  }

  function onClose() {
    wasHidden.current = true;
    if (busy && typed) setHidden(id, true);
    else remove(id);

    // The browser has given the focus back to the opener, if that is still there.
    keepFocusInPage();
  }

  // A browser lets a page refuse `cancel` only once in a row, so the key itself is refused too.
  return (
    <dialog
      ref={element}
      class={wide ? "wide" : undefined}
      aria-label={title}
      tabIndex={-1}
      onKeyDown={(event) => event.key === "Escape" && refuseEscape(event)}
      onCancel={refuseEscape}
      onClose={onClose}
    >
      <form onSubmit={onSubmit} onInput={onInput}>
        <h2>{title}</h2>
        {body}
        {error && <Notice>{harmless(error)}</Notice>}
        {busy && isCut && (
          <Notice tone="attention">The connection is cut, so it is not known yet whether this has happened.</Notice>
        )}
        {escaped && <Notice tone="attention">To close this and discard what you typed, choose {dismiss}.</Notice>}
        <footer>
          <button type="button" onClick={() => element.current?.close()}>
            {busy ? "Close" : dismiss}
          </button>
          <Button type="submit" class={danger ? "danger" : "primary"} right={right} busy={busy}>
            {busy && <Spinner />}
            {action}
          </Button>
        </footer>
      </form>
    </dialog>
  );
}
