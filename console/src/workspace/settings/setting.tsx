// One field of the settings: its control, where its value comes from, and what is wrong with it.

import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";
import { harmless } from "../../text";
import type { Field } from "./fields";
import { SourceRows, VariableRows } from "./rows";
import { describe } from "./values";

interface Props {
  field: Field;
  text: string;
  template?: string;
  /** The template's value for this field, if it has one that applies. */
  inherited: unknown;
  isTemplateKnown: boolean;
  isChanged: boolean;
  error?: string;
  readOnly: boolean;
  onInput: (text: string) => void;
  children?: ComponentChildren;
}

export function Setting(props: Props): JSX.Element {
  const { field, text, inherited, isChanged, error, readOnly, onInput, children } = props;
  const id = useId();
  const isList = field.control === "variables" || field.control === "sources";
  const isWide = field.control !== "text" && field.control !== "select";
  const Rows = field.control === "variables" ? VariableRows : SourceRows;

  return (
    <div class={`field setting ${isWide ? "wide" : ""}`} data-path={field.path} data-changed={isChanged || undefined}>
      {isList ? (
        <fieldset aria-describedby={`${id}-notes`}>
          <legend>{field.label}</legend>
          <Rows text={text} readOnly={readOnly} onInput={onInput} />
        </fieldset>
      ) : (
        <>
          <label for={id}>
            <span>{field.label}</span>
          </label>
          <Control {...props} id={id} />
        </>
      )}
      <div id={`${id}-notes`} class="setting-notes">
        {error && <p class="bad">{error}</p>}
        {field.hint && <p>{field.hint}</p>}
        {inherited !== undefined && <Inherited {...props} isWide={isWide} />}
      </div>
      {children}
    </div>
  );
}

/** What applies while the field is blank. */
function blankValue({ field, inherited, isTemplateKnown }: Props): string {
  if (inherited !== undefined) return `Template: ${harmless(describe(field, inherited))}`;
  if (field.path === "template") return "None";
  return field.fallback && isTemplateKnown ? `Default: ${field.fallback}` : "Not set";
}

function Control(props: Props & { id: string }) {
  const { id, field, text, error, readOnly, onInput } = props;
  const common = {
    id,
    value: text,
    "aria-invalid": error !== undefined,
    "aria-describedby": `${id}-notes`,
    onInput: (event: Event) => onInput((event.currentTarget as HTMLInputElement).value),
  };

  if (field.control === "select") {
    // A value that is not on offer, such as a template that has gone, must still show.
    const options = Object.entries(field.options ?? {});
    if (text && !options.some(([value]) => value === text)) options.push([text, text]);

    return (
      <select {...common} class={text ? undefined : "quiet"} disabled={readOnly}>
        <option value="">{blankValue(props)}</option>
        {options.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    );
  }

  const typed = { ...common, readOnly, spellcheck: false, autocapitalize: "none" as const };
  if (field.control === "text")
    return <input type="text" autocomplete="off" placeholder={blankValue(props)} {...typed} />;
  return <textarea class="mono" rows={text ? 6 : 2} {...typed} />;
}

function Inherited({ field, text, template, inherited, isWide }: Props & { isWide: boolean }) {
  const value = harmless(describe(field, inherited));
  if (!isWide) return <p>{text ? `The template ${template} has ${value}.` : `From the template ${template}.`}</p>;

  const isMerged = field.control === "variables" || field.control === "json";
  const ownRole = isMerged ? "merged beneath what is here" : "replaced by what is here";
  return (
    <>
      <p>
        From the template {template}
        {text && `, and ${ownRole}`}:
      </p>
      <pre tabIndex={0}>{value}</pre>
    </>
  );
}

interface ConflictProps {
  field: Field;
  theirs: unknown;
  onKeepMine: () => void;
  onUseTheirs: () => void;
}

export function Conflict({ field, theirs, onKeepMine, onUseTheirs }: ConflictProps): JSX.Element {
  const value = harmless(describe(field, theirs));

  /** The button goes with the conflict, so the focus moves to the field first. */
  const settle = (choose: () => void) => (event: Event) => {
    const setting = (event.currentTarget as HTMLElement).closest(".setting");
    setting?.querySelector<HTMLElement>("fieldset > button, label + *")?.focus();
    choose();
  };

  return (
    <div class="setting-conflict" role="group" aria-label="Conflict">
      <p>While you were editing, someone else {value ? "changed this to:" : "cleared this."}</p>
      {value && <pre tabIndex={0}>{value}</pre>}
      <div class="row">
        <button type="button" onClick={settle(onKeepMine)}>
          Keep mine
        </button>
        <button type="button" onClick={settle(onUseTheirs)}>
          Use theirs
        </button>
      </div>
    </div>
  );
}
