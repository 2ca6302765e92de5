import { Check, ChevronsUpDown, Layers } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { getNamespaces } from "../api/server";
import { useCell } from "../state/cell";
import { withDeadline } from "../state/deadline";
import { serverConfig, switchNamespace, type Config } from "../state/live";
import { useRight } from "../state/rights";
import { ALL, choiceOf, maySwitch, NAMESPACE_PATTERN, type Scope } from "../state/scope";
import { useLoad } from "../state/use-load";
import { Button } from "../ui/button";
import { NameField, openDialog } from "../ui/dialog";
import { Notice } from "../ui/states";
import { limits } from "./limits";

const loadNamespaces = () => withDeadline(getNamespaces);

const labelOf = (choice: string) => (choice === ALL ? "All namespaces" : choice);

export function pickNamespace(scope: Scope): void {
  openDialog({
    title: "Switch namespace",
    action: "Switch",
    body: <Choices current={choiceOf(scope)} />,
    disposable: true,
    submit(field) {
      switchNamespace(field("namespace") ?? choiceOf(scope));
      return Promise.resolve();
    },
  });
}

export function NamespacePicker({ config }: { config: Config }): JSX.Element {
  const server = useCell(serverConfig);
  const label = labelOf(choiceOf(config));

  if (!server || !maySwitch(server)) {
    return (
      <div class="scope" title="Namespace">
        <Layers />
        <span class="grow clip">{label}</span>
      </div>
    );
  }

  return (
    <button class="scope" aria-label={`Namespace: ${label}`} title={label} onClick={() => pickNamespace(config)}>
      <Layers />
      <span class="grow clip">{label}</span>
      <ChevronsUpDown />
    </button>
  );
}

function Choices({ current }: { current: string }) {
  const [typed, setTyped] = useState("");
  const { value, error } = useLoad(loadNamespaces);
  const everywhere = useRight({ verb: "list", resource: "workspaces", namespace: "" });

  const known = new Set(value?.namespaces);
  if (current !== ALL) known.add(current);
  const matches = [...known].filter((name) => name.includes(typed)).sort();
  const hidden = matches.length - limits.namespaces;

  const choice = (name: string) => (
    <Button
      key={name}
      aria-current={name === current}
      verdict={name === ALL ? everywhere : undefined}
      onClick={(event) => {
        switchNamespace(name);
        (event.currentTarget as Element).closest("dialog")?.close();
      }}
    >
      <span class="grow clip">{labelOf(name)}</span>
      {name === current && <Check />}
    </Button>
  );

  return (
    <>
      <NameField
        label="Namespace"
        name="namespace"
        pattern={NAMESPACE_PATTERN}
        placeholder="Type a name"
        hint={value?.complete === false && "You may have rights in namespaces that are not listed. Type the name."}
        onInput={(event) => setTyped(event.currentTarget.value.trim().toLowerCase())}
      />
      <div class="choices" role="group" aria-label="Suggestions">
        {typed === "" && choice(ALL)}
        {matches.slice(0, limits.namespaces).map(choice)}
        {hidden > 0 && <p class="hint">{hidden} more. Type to find them.</p>}
        {matches.length === 0 && typed !== "" && <p class="hint">No listed namespace has that in its name.</p>}
        {!value && !error && <p class="hint">Loading…</p>}
      </div>
      {error && <Notice>Could not list the namespaces: {error}</Notice>}
    </>
  );
}
