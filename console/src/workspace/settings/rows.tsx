// The settings that are lists: environment variables and repositories.

import { Plus, X } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "../../ui/button";
import { IconButton } from "../../ui/controls";
import { limits } from "../limits";
import { originOf, rowsOf, type Source, type Variable } from "./values";

interface Props {
  text: string;
  readOnly: boolean;
  onInput: (text: string) => void;
}

interface RowsProps<T> extends Props {
  noun: string;
  blank: T;
  limit: number;
  /** `name` is the row's, such as "variable 2". */
  cells: (row: T, change: (change: Partial<T>) => void, name: string) => ComponentChildren;
}

function Rows<T>({ text, readOnly, onInput, noun, blank, limit, cells }: RowsProps<T>) {
  const rows = rowsOf<T>(text);
  const list = useRef<HTMLDivElement>(null);
  const hasAdded = useRef(false);
  const setRows = (rows: T[]) => onInput(rows.length > 0 ? JSON.stringify(rows) : "");

  useLayoutEffect(() => {
    if (hasAdded.current) list.current?.lastElementChild?.querySelector("input")?.focus();
    hasAdded.current = false;
  }, [rows.length]);

  function add() {
    hasAdded.current = true;
    setRows([...rows, blank]);
  }

  function remove(index: number) {
    // The last row's button goes, and the focus must not go with it.
    if (index === rows.length - 1) list.current?.parentElement?.querySelector<HTMLElement>(":scope > button")?.focus();
    setRows(rows.toSpliced(index, 1));
  }

  return (
    <>
      <div ref={list} class="setting-rows">
        {rows.map((row, index) => {
          const name = `${noun} ${index + 1}`;
          const change = (change: Partial<T>) => setRows(rows.with(index, { ...row, ...change }));

          return (
            <div key={index} class="setting-row">
              <div class={`setting-cells ${noun}`}>{cells(row, change, name)}</div>
              {!readOnly && <IconButton icon={X} label={`Remove ${name}`} onClick={() => remove(index)} />}
            </div>
          );
        })}
      </div>
      {readOnly && rows.length === 0 && <p class="hint">None</p>}
      {!readOnly && (
        <Button blocked={rows.length >= limit ? `No more than ${limit} can be added here.` : undefined} onClick={add}>
          <Plus /> Add a {noun}
        </Button>
      )}
    </>
  );
}

interface CellProps {
  label: string;
  placeholder: string;
  value: string | undefined;
  readOnly: boolean;
  onInput: (value: string) => void;
}

function Cell({ label, value = "", onInput, ...rest }: CellProps) {
  const attributes = {
    ...rest,
    value,
    "aria-label": label,
    spellcheck: false,
    autocapitalize: "none" as const,
    onInput: (event: Event) => onInput((event.currentTarget as HTMLInputElement).value),
  };

  // An input would drop a value's line breaks. A text area stays one, or deleting the last would take the focus.
  const [hadLines, setHadLines] = useState(false);
  const hasLines = value.includes("\n");
  if (hasLines && !hadLines) setHadLines(true);

  return hasLines || hadLines ? (
    <textarea rows={3} {...attributes} />
  ) : (
    <input type="text" autocomplete="off" {...attributes} />
  );
}

export function VariableRows(props: Props): JSX.Element {
  const { readOnly } = props;

  function cells(row: Variable, change: (change: Partial<Variable>) => void, name: string) {
    const origin = originOf(row);
    return (
      <>
        <Cell
          label={`Name of ${name}`}
          placeholder="NAME"
          value={row.name}
          readOnly={readOnly}
          onInput={(name) => change({ name })}
        />
        {origin ? (
          <p class="hint">From {origin}</p>
        ) : (
          <Cell
            label={`Value of ${name}`}
            placeholder="value"
            value={row.value}
            readOnly={readOnly}
            onInput={(value) => change({ value })}
          />
        )}
      </>
    );
  }

  return <Rows {...props} noun="variable" blank={{ name: "" }} limit={limits.variables} cells={cells} />;
}

export function SourceRows(props: Props): JSX.Element {
  function cells(row: Source, change: (change: Partial<Source>) => void, name: string) {
    const cell = (label: string, value: string | undefined, placeholder: string, onInput: (value: string) => void) => (
      <label>
        <span class="hint">{label}</span>
        <Cell
          label={`${label} of ${name}`}
          placeholder={placeholder}
          value={value}
          readOnly={props.readOnly}
          onInput={onInput}
        />
      </label>
    );

    return (
      <>
        {cell("Address", row.git, "An HTTPS or SSH URL", (git) => change({ git }))}
        {cell("Branch, tag or commit", row.ref, "The default branch", (ref) => change({ ref }))}
        {cell("Folder", row.path, "/workspace itself", (path) => change({ path }))}
        {cell("Secret", row.secretRef?.name, "None", (name) => change({ secretRef: { name } }))}
      </>
    );
  }

  return <Rows {...props} noun="repository" blank={{ git: "" }} limit={limits.sources} cells={cells} />;
}
