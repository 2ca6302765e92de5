import { AlreadyExistsError, type WorkspaceSpec } from "@ptyard/sdk/web";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { clientFor } from "../api/client";
import type { Config } from "../state/live";
import { useRight } from "../state/rights";
import { go, workspaceRoute } from "../state/route";
import { messageOf } from "../text";
import { Check, Field, NameField, openDialog, Select } from "../ui/dialog";
import { Notice } from "../ui/states";
import { toCreate } from "./rights";
import { useTemplates } from "./subject";

type FormField = (name: string) => string | undefined;

/** With `reusing`, it gets the name under which it adopts a retained volume. */
export function newWorkspace(config: Config, reusing?: string): void {
  openDialog({
    title: "New workspace",
    subject: reusing && `${config.namespace}/${reusing}`,
    action: "Create",
    right: config.allNamespaces ? undefined : toCreate(config.namespace),
    body: <Fields config={config} reusing={reusing} />,
    submit: (field) => create(field("namespace") ?? config.namespace, field("name") ?? "", specOf(field)),
  });
}

/** A blank field is left out, since any value would beat the template's. */
function specOf(field: FormField): WorkspaceSpec {
  const git = field("git");
  const ref = field("ref");
  const secret = field("secret");
  if (!git && (ref || secret)) throw new Error("A branch or a Secret needs a git repository.");

  return {
    template: field("template"),
    image: field("image"),
    sources: git ? [{ git, ref, secretRef: secret ? { name: secret } : undefined }] : undefined,
    storage: field("ephemeral") ? { ephemeral: true } : undefined,
  };
}

async function create(namespace: string, name: string, spec: WorkspaceSpec) {
  try {
    await clientFor(namespace).workspaces.create({ ...spec, name, wait: false });
  } catch (error) {
    if (!(error instanceof AlreadyExistsError)) throw error;
    throw new Error(`A workspace is already named ${name}. Choose another name.`, { cause: error });
  }
  go(workspaceRoute(namespace, name));
}

function Fields({ config, reusing }: { config: Config; reusing?: string }) {
  const [namespace, setNamespace] = useState(config.namespace);
  const templates = useTemplates(namespace);
  const names = [...(templates.value?.keys() ?? [])];
  const failure = templates.error === undefined ? undefined : `Cannot list them: ${messageOf(templates.error)}`;
  const adoption = "This name gives it the retained volume, unless its template asks for other storage.";

  return (
    <>
      <NameField
        placeholder="my-project"
        defaultValue={reusing}
        readOnly={Boolean(reusing)}
        hint={reusing && adoption}
      />
      {config.allNamespaces && <NamespaceField namespace={namespace} onChange={setNamespace} />}
      <Select label="Template" name="template" hint={failure}>
        <option value="">None</option>
        {names.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </Select>
      <Field label="Git repository" name="git" placeholder="Optional: an HTTPS or SSH URL to clone" />
      <div class="field-row">
        <Field label="Branch, tag or commit" name="ref" placeholder="The default branch" />
        <Field label="Secret" name="secret" placeholder="For a private repository" />
      </div>
      <p class="hint">
        The Secret is in the same namespace, and has a password, a bearerToken, or an identity and known_hosts.
      </p>
      <Field label="Image" name="image" placeholder="The template's, or the default" />
      {!reusing && <Check name="ephemeral" label="No volume: lose the files with the pod" />}
    </>
  );
}

/** Where the namespace can be typed, so can one in which the person may not create. The form is then invalid. */
function NamespaceField({ namespace, onChange }: { namespace: string; onChange: (namespace: string) => void }) {
  const frame = useRef<HTMLDivElement>(null);
  const [initial] = useState(namespace);
  const { reason } = useRight(toCreate(namespace));

  useLayoutEffect(() => frame.current?.querySelector("input")?.setCustomValidity(reason ?? ""), [reason]);

  return (
    <>
      <div ref={frame} onChange={({ target }) => onChange((target as HTMLInputElement).value.trim() || initial)}>
        <NameField label="Namespace" name="namespace" defaultValue={initial} />
      </div>
      {reason && <Notice tone="attention">{reason}</Notice>}
    </>
  );
}
