import { RefreshCw } from "lucide-preact";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { usePolled, type Load } from "../state/use-polled";
import { harmless, messageOf } from "../text";
import { IconButton } from "./controls";
import { Notice } from "./states";

const POLL_MS = 2000;
const MAX_CHARS = 512 * 1024;
/** Within this distance of the end, the reader is taken to be following it. */
const END_SLACK_PX = 8;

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
  const body = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);

  useLayoutEffect(() => {
    if (follow && isAtEnd.current) body.current?.scrollTo({ top: body.current.scrollHeight });
  }, [follow, text]);

  const isLoaded = value !== undefined;
  useLayoutEffect(() => {
    if (!focused) return;
    panel.current?.focus({ preventScroll: true });
    panel.current?.scrollIntoView({ block: "nearest" });
  }, [focused, isLoaded]);

  function noteScroll(event: Event) {
    const { scrollHeight, scrollTop, clientHeight } = event.currentTarget as HTMLElement;
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < END_SLACK_PX;
  }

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
        <pre ref={body} tabIndex={0} onScroll={noteScroll}>
          {text}
        </pre>
      )}
      {!text && error === undefined && <p class="hint vacant">{isLoaded ? "Nothing has been printed" : "Loading…"}</p>}
    </section>
  );
}
