import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Verdict } from "../state/rights";
import { Button } from "../ui/button";
import { attempt } from "../ui/toasts";
import { FocusKeeper } from "./focus-keeper";

interface Props {
  verdict: Verdict;
  title: string;
  action: () => Promise<unknown>;
  /** How the report of a failure begins. */
  failure: string;
  children: ComponentChildren;
}

/** A button that stops something, and goes once that has stopped. */
export function ActionButton({ verdict, title, action, failure, children }: Props): VNode {
  const [busy, setBusy] = useState(false);

  function act(event: MouseEvent) {
    // The second half of a double click may land on the button of whatever came next.
    if (event.detail > 1) return;

    setBusy(true);
    const done = action().finally(() => setBusy(false));
    attempt(done, failure);
  }

  return (
    <FocusKeeper>
      <Button verdict={verdict} title={title} busy={busy} onClick={act}>
        {children}
      </Button>
    </FocusKeeper>
  );
}
