import type { ButtonHTMLAttributes, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useRight, type Right, type Verdict } from "../state/rights";

export interface Guard {
  /** The right, or all the rights, that the action needs. */
  right?: Right | Right[];
  /** In place of `right`, an answer that the caller already has. */
  verdict?: Verdict;
  /** Any other reason why the action is not possible now, as a sentence. */
  blocked?: string;
  /** The action is under way. Unlike `disabled`, this keeps the focus. */
  busy?: boolean;
}

type Props = Guard &
  Omit<ButtonHTMLAttributes<HTMLButtonElement>, "onClick" | "title" | "ref"> & {
    title?: string;
    onClick?: (event: MouseEvent) => void;
  };

/** A button that says why it cannot be used. It stays focusable then, so that a keyboard or a finger finds out too. */
export function Button({ right, verdict, blocked, busy, title, onClick, ...attributes }: Props): JSX.Element {
  const [anchor, setAnchor] = useState<HTMLElement>();
  const reviewed = useRight(right);

  const { allowed, reason: denial } = verdict ?? reviewed;
  const reason = denial ?? blocked;
  const usable = allowed === true && !blocked && !busy;

  function explain(event: Event) {
    if (reason) setAnchor(event.currentTarget as HTMLElement);
  }

  function click(event: MouseEvent) {
    if (usable) {
      onClick?.(event);
      return;
    }

    // This also keeps a form from being submitted, by a click or by Enter in one of its fields.
    event.preventDefault();
    event.stopPropagation();
    if (!busy) setAnchor(event.currentTarget as HTMLElement);
  }

  const hide = () => setAnchor(undefined);
  const tip = reason ?? (allowed === undefined ? "Still asking the cluster whether you may do this." : undefined);

  return (
    <>
      <button
        type="button"
        {...attributes}
        title={reason ? undefined : title}
        aria-disabled={!usable || undefined}
        aria-description={reason}
        data-pending={(allowed === undefined && !blocked) || undefined}
        onClick={click}
        onFocus={explain}
        onMouseEnter={explain}
        onBlur={hide}
        onMouseLeave={hide}
      />
      {anchor && tip && <Tooltip anchor={anchor} text={tip} onDismiss={hide} />}
    </>
  );
}

const GAP = 8;

/** It is a popover, so no scrolling panel or dialog clips it. */
function Tooltip({ anchor, text, onDismiss }: { anchor: HTMLElement; text: string; onDismiss: () => void }) {
  const element = useRef<HTMLSpanElement>(null);

  useLayoutEffect(() => {
    const tooltip = element.current!;
    tooltip.togglePopover(true);

    function place() {
      const target = anchor.getBoundingClientRect();
      const { width, height } = tooltip.getBoundingClientRect();
      const centred = target.left + (target.width - width) / 2;
      const fitsBelow = target.bottom + height + 2 * GAP <= innerHeight;
      tooltip.style.left = `${Math.max(GAP, Math.min(centred, innerWidth - width - GAP))}px`;
      tooltip.style.top = `${fitsBelow ? target.bottom + GAP : target.top - height - GAP}px`;
    }

    function dismissOnEscape(event: KeyboardEvent) {
      if (event.key === "Escape") onDismiss();
    }

    const stop = new AbortController();
    const listening = { capture: true, signal: stop.signal };
    addEventListener("resize", place, listening);
    addEventListener("scroll", place, listening);
    addEventListener("keydown", dismissOnEscape, listening);
    place();
    return () => stop.abort();
  }, [anchor, text, onDismiss]);

  return (
    <span ref={element} class="tooltip" role="tooltip" popover="manual">
      {text}
    </span>
  );
}
