// What shows in place of content: nothing yet, still loading, or failed.

import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useErrorBoundary } from "preact/hooks";
import type { Tone } from "../status";
import { messageOf } from "../text";

export function Empty(props: { icon: LucideIcon; title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <span class="emblem">
        <props.icon />
      </span>
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

export const Spinner = (): JSX.Element => <LoaderCircle class="spin" />;

export const Loading = ({ children = "Loading…" }: { children?: string }): JSX.Element => (
  <div class="empty" role="status">
    <Spinner />
    <p>{children}</p>
  </div>
);

export const Failure = ({
  title,
  message,
  retry,
}: {
  title: string;
  message: string;
  retry?: () => void;
}): JSX.Element => (
  <Empty icon={CircleAlert} title={title}>
    <p role="alert">{message}</p>
    {retry && <button onClick={retry}>Try again</button>}
  </Empty>
);

export const Notice = ({ tone = "bad", children }: { tone?: Tone; children: ComponentChildren }): JSX.Element => (
  <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
    <CircleAlert />
    <span>{children}</span>
  </div>
);

/** A workspace can send data of any shape. What cannot be drawn must not take the rest of the page with it. */
export function Boundary({ children }: { children: ComponentChildren }): JSX.Element {
  const [error, reset] = useErrorBoundary() as [unknown, () => void];
  return error ? <Failure title="This cannot be shown" message={messageOf(error)} retry={reset} /> : <>{children}</>;
}
