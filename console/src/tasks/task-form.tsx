import "../styles/task.css";

import type { AgentTaskSpec } from "@ptyard/sdk/web";
import type { JSX } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { clientFor } from "../api/client";
import type { WorkspaceTemplate } from "../api/resources";
import { useRight } from "../state/rights";
import { useLoad } from "../state/use-load";
import { Field, NameField, Select, TextArea } from "../ui/fields";
import { Notice } from "../ui/states";
import { BudgetFields } from "./budget-fields";
import { limits } from "./limits";
import { PromptField } from "./prompt-field";
import { RepositoryFields } from "./repository-fields";
import { createRight } from "./rights";

export interface TaskFormProps {
  namespace: string;
  asksNamespace?: boolean;
  /** Where the prompt is kept until the task is made. */
  draftKey: string;
  /** The spec that the form starts from. */
  initial?: AgentTaskSpec;
}

type TemplateFields = WorkspaceTemplate["spec"]["workspace"];

export function TaskForm({ namespace: first, asksNamespace, draftKey, initial }: TaskFormProps): JSX.Element {
  const [namespace, setNamespace] = useState(first);
  const [name, setName] = useState("");
  const [picked, setPicked] = useState(initial && (initial.template ?? ""));
  const { reason: denial } = useRight(createRight(namespace));

  const templates = useLoad(useCallback((signal) => clientFor(namespace).templates.list({ signal }), [namespace]));
  const offered = templates.value?.slice(0, limits.templates) ?? [];
  const names = offered.map(({ metadata }) => metadata.name);
  const template = picked ?? names[0] ?? "";
  const fields = offered[names.indexOf(template)]?.spec.workspace;

  // Where the list is missing or cut, the name is typed, and only the operator can tell what that template allows.
  const isListed = !templates.error && offered.length === (templates.value?.length ?? 0);
  const isUnknown = template !== "" && !names.includes(template);

  return (
    <>
      <div class="field-row">
        <NameField placeholder="fix-typos" onInput={(event) => setName(event.currentTarget.value)} />
        {asksNamespace && (
          <NameField
            label="Namespace"
            name="namespace"
            defaultValue={first}
            onChange={(event) => setNamespace(event.currentTarget.value || first)}
          />
        )}
        {isListed ? (
          <Select
            label="Template"
            name="template"
            value={template}
            onChange={(it) => setPicked(it.currentTarget.value)}
          >
            {[...names, ...(isUnknown ? [template] : [])].map((it) => (
              <option key={it}>{it}</option>
            ))}
            <option value="">{templates.value ? "None" : "Loading…"}</option>
          </Select>
        ) : (
          <Field
            label="Template"
            name="template"
            value={template}
            hint={templates.error}
            onInput={(event) => setPicked(event.currentTarget.value)}
          />
        )}
      </div>
      {denial && <Notice>{denial}</Notice>}
      <RepositoryFields
        sources={isUnknown ? undefined : (fields?.sources ?? [])}
        initial={initial && (initial.workingDir ?? "")}
      />

      <PromptField draftKey={draftKey} initial={initial?.prompt} />
      <TextArea
        label="Verify"
        name="verify"
        class="mono"
        rows={2}
        spellcheck={false}
        placeholder="./test.sh"
        defaultValue={initial?.verify}
        hint="A script for sh -e that checks each attempt. If it fails, its output is the agent's next prompt."
      />

      <Delivery name={name} initial={initial} fields={fields} isUnknown={isUnknown} />
      <Limits initial={initial} fields={fields} hasBroker={isUnknown || Boolean(fields?.broker)} />
    </>
  );
}

interface DeliveryProps {
  name: string;
  initial?: AgentTaskSpec;
  fields: TemplateFields;
  isUnknown: boolean;
}

function Delivery({ name, initial, fields, isUnknown }: DeliveryProps) {
  const deliver = initial?.deliver;
  const [wanted, setWanted] = useState(deliver ? (deliver.pullRequest ? "pullRequest" : "branch") : "");

  const canPush = isUnknown || Boolean(fields?.sources?.length);
  const canPropose = canPush && (isUnknown || Boolean(fields?.broker));
  const isPossible = wanted === "pullRequest" ? canPropose : canPush;
  const delivery = isPossible ? wanted : "";

  // Fields that do not apply are hidden and not removed, so that they keep their text.
  return (
    <>
      <Select label="Result" name="delivery" value={delivery} onChange={(it) => setWanted(it.currentTarget.value)}>
        <option value="">Keep it in the workspace</option>
        <option value="branch" disabled={!canPush}>
          Push a branch{!canPush && " (needs a repository)"}
        </option>
        <option value="pullRequest" disabled={!canPropose}>
          Push a branch and open a pull request{!canPropose && " (needs a repository and a broker)"}
        </option>
      </Select>
      <div class="task-form-group" hidden={!delivery}>
        <div class="field-row">
          <Field label="Branch" name="branch" placeholder={`agent/${name || "NAME"}`} />
          <div hidden={delivery !== "pullRequest"}>
            <Field
              label="Merge into"
              name="base"
              placeholder="The default branch"
              defaultValue={deliver?.pullRequest?.base}
            />
          </div>
        </div>
        <Field label="Title" name="title" placeholder={`Task ${name || "NAME"}`} defaultValue={deliver?.title} />
      </div>
    </>
  );
}

function Limits({
  initial,
  fields,
  hasBroker,
}: {
  initial?: AgentTaskSpec;
  fields: TemplateFields;
  hasBroker: boolean;
}) {
  const details = useRef<HTMLDetailsElement>(null);

  // A browser cannot point at an invalid field that is folded away, and would refuse the form without a word.
  useLayoutEffect(() => {
    const element = details.current!;
    element.addEventListener("invalid", () => (element.open = true), { capture: true });
  }, []);

  return (
    <details ref={details} class="task-form-more" open={initial !== undefined}>
      <summary>Limits</summary>
      <div class="task-form-group">
        <fieldset disabled={!hasBroker}>
          <BudgetFields initial={initial?.budget} inherited={fields?.budget} />
          {!hasBroker && <small class="hint">A budget needs a template that names a broker.</small>}
        </fieldset>
        <div class="field-row">
          <Field
            label="Attempts"
            name="maxAttempts"
            type="number"
            min={1}
            max={20}
            placeholder="3"
            defaultValue={initial?.maxAttempts?.toString()}
          />
          <Field label="Timeout" name="timeout" placeholder="4h" defaultValue={initial?.timeout} />
          <Field
            label="Priority"
            name="priority"
            type="number"
            min={-(2 ** 31)}
            max={2 ** 31 - 1}
            placeholder="0"
            defaultValue={initial?.priority?.toString()}
          />
        </div>
      </div>
    </details>
  );
}
