// The Settings tab: a form over the Workspace's spec. What has been typed is a draft until it is saved.

import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Workspace } from "../../api/resources";
import { useCell } from "../../state/cell";
import { readDraft, useDraft } from "../../state/drafts";
import { inventory } from "../../state/live";
import { useRight } from "../../state/rights";
import "../../styles/settings.css";
import { sentence } from "../../text";
import { Notice } from "../../ui/states";
import { valueAt } from "../json";
import { toChange } from "../rights";
import { setupFailure } from "../setup-failure";
import { applicable, inheritedBy } from "../spec";
import { owningTask, subjectOf, useClaimSize, useTemplates } from "../subject";
import { draftKey } from "./draft-key";
import { afterSaving, overriding, parseEdit, pending, review, storedText, without, withTyped, type Edit } from "./edit";
import { SECTIONS, type Field } from "./fields";
import { SaveBar } from "./save-bar";
import { Conflict, Setting } from "./setting";
import { refusingShrink, resizeRefusal } from "./volume-size";

const serialize = (edit: Edit) => (Object.keys(edit).length > 0 ? JSON.stringify(edit) : "");

function newer(live: Workspace, saved: Workspace | undefined): Workspace {
  return saved && (saved.metadata.generation ?? 0) > (live.metadata.generation ?? 0) ? saved : live;
}

export function Settings({ workspace: live }: { workspace: Workspace }): JSX.Element {
  // The answer to a save comes before the watch has it, and the old values must not show in between.
  const [saved, setSaved] = useState<Workspace>();
  const workspace = newer(live, saved);
  const { spec } = workspace;

  const key = draftKey(workspace);
  const [draft, setDraft] = useDraft(key);
  const edit = parseEdit(draft);
  const setEdit = (edit: Edit) => setDraft(serialize(edit));

  const remaining = serialize(pending(edit, spec));
  useEffect(() => {
    if (remaining !== draft && readDraft(key) === draft) setDraft(remaining);
  }, [key, draft, remaining, setDraft]);

  const templates = useTemplates(workspace.metadata.namespace);
  const subject = subjectOf(workspace, templates.value, useCell(inventory));
  const result = refusingShrink(review(spec, edit), subject, useClaimSize(workspace));

  const template = result.next.template;
  const fromTemplate = inheritedBy(result.next, templates.value);
  const inherited = applicable(fromTemplate ?? {}, result.next);
  const isTemplateUnknown = !fromTemplate && (templates.value !== undefined || templates.error !== undefined);

  const { reason } = useRight(toChange(workspace));
  const task = owningTask(workspace);
  const refusal = resizeRefusal(workspace);

  // Someone who comes here with a failed setup has come to mend it.
  const body = useRef<HTMLDivElement>(null);
  const [cameToMend] = useState(setupFailure(workspace) !== undefined);
  useLayoutEffect(() => {
    if (cameToMend) body.current?.querySelector("[data-path=sources]")?.closest("section")?.scrollIntoView();
  }, [cameToMend]);

  function onSaved(stored: Workspace, sent: Edit) {
    setSaved(stored);
    setEdit(afterSaving(parseEdit(readDraft(key)), sent, stored.spec));
  }

  function setting(field: Field) {
    const names = field.path === "template" ? [...(templates.value?.keys() ?? [])] : undefined;
    const options = names ? Object.fromEntries(names.map((name) => [name, name])) : field.options;

    return (
      <Setting
        key={field.path}
        field={{ ...field, options }}
        text={edit[field.path]?.typed ?? storedText(spec, field)}
        template={template}
        inherited={valueAt(inherited, field.path)}
        isTemplateKnown={fromTemplate !== undefined}
        isChanged={result.changed.includes(field)}
        error={result.errors[field.path]}
        readOnly={reason !== undefined}
        onInput={(text) => setEdit(withTyped(parseEdit(readDraft(key)), spec, field, text))}
      >
        {result.conflicts.includes(field) && (
          <Conflict
            field={field}
            theirs={valueAt(spec, field.path)}
            onKeepMine={() => setEdit(overriding(edit, spec, field))}
            onUseTheirs={() => setEdit(without(edit, field))}
          />
        )}
      </Setting>
    );
  }

  return (
    <section class="pane settings" aria-label="Settings">
      {reason && <Notice tone="quiet">These settings are read-only. {reason}</Notice>}
      {task && (
        <Notice tone="quiet">The task {task} owns this workspace. A fresh retry starts without your changes.</Notice>
      )}
      {refusal && <Notice tone="attention">The volume could not be resized. {sentence(refusal)}</Notice>}
      {isTemplateUnknown && (
        <Notice tone="attention">
          The template {template} {templates.value ? "does not exist" : "could not be read"}, so its values are not
          shown.
        </Notice>
      )}
      <div ref={body} class="scroll">
        {SECTIONS.map(({ title, hint, fields }) => (
          <section key={title} class="settings-section">
            <header>
              <h2>{title}</h2>
              <p class="hint">{hint}</p>
            </header>
            <div class="settings-fields">{fields.map(setting)}</div>
          </section>
        ))}
      </div>
      <SaveBar subject={subject} edit={edit} review={result} onSaved={onSaved} onDiscard={() => setEdit({})} />
    </section>
  );
}
