import { RefreshCw } from "lucide-preact";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { usePolled, type Load } from "../state/use-polled";
import { harmless, messageOf } from "../text";
import { IconButton } from "./controls";
import { Notice } from "./states";
import { useFollowEnd } from "./use-follow-end";

const POLL_MS = 2000;
const MAX_CHARS = 512 * 1024;

interface Props {
  title: string;
  /** Wrap it in `useCallback`. */
  load: Load<string>;
  /** Keeps loading it, and stays at its end unless the reader has scrolled away. */
  follow?: boolean;
  /** Scrolls to it and takes the focus, as the target of a link. */
  focused?: boolean;
}

/** The end of a log says how things went, so that is the part to keep. */
function endOf(text: string): string {
  return text.length > MAX_CHARS ? `[The start is not shown.]\n${text.slice(-MAX_CHARS)}` : text;
}

export function Log({ title, load, follow, focused }: Props): JSX.Element {
  const { value, error, reload } = usePolled(load, follow ? POLL_MS : undefined);
  const text = useMemo(() => harmless(endOf(value ?? "")), [value]);
  const panel = useRef<HTMLElement>(null);
  const body = useFollowEnd<HTMLPreElement>(text, follow === true);

  const isLoaded = value !== undefined;
  useLayoutEffect(() => {
    if (!focused) return;
    panel.current?.focus({ preventScroll: true });
    panel.current?.scrollIntoView({ block: "nearest" });
  }, [focused, isLoaded]);

  return (
    <section ref={panel} class="panel log-panel" aria-label={title} tabIndex={-1}>
      <div class="bar">
        <h2 class="grow">{title}</h2>
        <IconButton icon={RefreshCw} label={`Refresh the ${title.toLowerCase()}`} onClick={reload} />
      </div>
      {error !== undefined && (
        <Notice tone="attention">
          {isLoaded ? "This may be out of date" : "This cannot be read"}: {harmless(messageOf(error))}
        </Notice>
      )}
      {text && (
        <pre ref={body.ref} tabIndex={0} onScroll={body.onScroll}>
          {text}
        </pre>
      )}
      {!text && error === undefined && <p class="hint vacant">{isLoaded ? "Nothing has been printed" : "Loading…"}</p>}
    </section>
  );
}
