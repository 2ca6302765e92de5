import { Search, type LucideIcon } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { limits } from "../limits";
import { useNow } from "../state/now";
import type { State } from "../status";
import { duration } from "../text";
import { Button, type Guard } from "./button";

export { Button };

export interface IconButtonProps extends Guard {
  icon: LucideIcon;
  label: string;
  pressed?: boolean;
  expanded?: boolean;
  onClick: () => void;
}

export function IconButton({ icon: Icon, label, pressed, expanded, ...rest }: IconButtonProps): JSX.Element {
  return (
    <Button class="icon" title={label} aria-label={label} aria-pressed={pressed} aria-expanded={expanded} {...rest}>
      <Icon />
    </Button>
  );
}

export const Dot = ({ state }: { state: State }): JSX.Element => (
  <span class={`dot ${state.tone}`} role="img" aria-label={state.label} title={state.label} />
);

export const Badge = ({ state }: { state: State }): JSX.Element => (
  <span class={`badge ${state.tone}`}>
    <span class="dot" />
    {state.label}
  </span>
);

export function Ago({ time }: { time?: string | number }): JSX.Element {
  const now = useNow();
  if (time === undefined) return <>–</>;
  const date = new Date(time);
  const age = now - date.getTime();
  return <time title={date.toLocaleString()}>{age < 10_000 ? "just now" : `${duration(age)} ago`}</time>;
}

const normalize = (text: string) => text.trim().toLowerCase();

/** `value` is trimmed and in lower case. The box shows the text as it was typed. */
export function Filter({ value, onChange }: { value: string; onChange: (value: string) => void }): JSX.Element {
  const [typed, setTyped] = useState(value);

  function change(text: string) {
    setTyped(text);
    onChange(normalize(text));
  }

  return (
    <label class="filter">
      <Search />
      <input
        type="search"
        aria-label="Filter by name"
        placeholder="Filter by name"
        value={normalize(typed) === value ? typed : value}
        onInput={(event) => change(event.currentTarget.value)}
      />
    </label>
  );
}

/** Says how much of a list was not drawn. */
export const Overflow = ({ total }: { total: number }): JSX.Element | null =>
  total > limits.rows ? <p class="hint">{total - limits.rows} more. Filter by name to find them.</p> : null;
