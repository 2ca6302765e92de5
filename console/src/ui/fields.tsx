// Labelled inputs. Each takes its element's own attributes too, so it works with `defaultValue` or with `value`.

import type { ComponentChildren, InputHTMLAttributes, JSX, SelectHTMLAttributes, TextareaHTMLAttributes } from "preact";
import { useId } from "preact/hooks";

interface Labelled {
  label: string;
  /** A line of help under the input. */
  hint?: ComponentChildren;
}

/** The label stands beside its input and not around it, so that a select's options are no part of its name. */
function useLabel({ label, hint }: Labelled) {
  const id = useId();
  const hintId = `${id}-hint`;

  const frame = (input: JSX.Element) => (
    <div class="field">
      <label for={id}>
        <span>{label}</span>
      </label>
      {input}
      {hint && (
        <small id={hintId} class="hint">
          {hint}
        </small>
      )}
    </div>
  );
  return { frame, link: { id, "aria-describedby": hint ? hintId : undefined } };
}

type InputProps = Omit<InputHTMLAttributes, "label" | "type" | "role" | "list">;

export function Field({
  label,
  hint,
  type = "text",
  ...input
}: Labelled & InputProps & { type?: "text" | "number" }): JSX.Element {
  const { frame, link } = useLabel({ label, hint });
  const attributes = { autocomplete: "off", spellcheck: false, ...link, ...input };

  // Preact's types tie an input's other attributes to its type, which must therefore be a literal.
  return frame(type === "number" ? <input type="number" {...attributes} /> : <input type="text" {...attributes} />);
}

export function NameField(props: Partial<Labelled> & InputProps): JSX.Element {
  return (
    <Field
      label="Name"
      name="name"
      required
      autocapitalize="none"
      pattern="[a-z0-9]([a-z0-9\-]{0,61}[a-z0-9])?"
      title="Up to 63 lower-case letters, digits and hyphens"
      {...props}
    />
  );
}

export function TextArea({
  label,
  hint,
  ...input
}: Labelled & TextareaHTMLAttributes<HTMLTextAreaElement>): JSX.Element {
  const { frame, link } = useLabel({ label, hint });
  return frame(<textarea rows={4} {...link} {...input} />);
}

type SelectProps = Omit<SelectHTMLAttributes, "label" | "role" | "size" | "multiple">;

/** Its children are the options. */
export function Select({ label, hint, ...input }: Labelled & SelectProps): JSX.Element {
  const { frame, link } = useLabel({ label, hint });
  return frame(<select {...link} {...input} />);
}

export function Check({ label, ...input }: { label: string } & InputProps): JSX.Element {
  return (
    <label class="check">
      <input type="checkbox" {...input} />
      {label}
    </label>
  );
}
