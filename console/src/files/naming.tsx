// The dialogs that ask for a name: a new file, a new folder, and renaming.

import { TextCursorInput } from "lucide-preact";
import type { VNode } from "preact";
import { go } from "../state/route";
import { IconButton } from "../ui/controls";
import { Field, openDialog } from "../ui/dialog";
import { readEdit, renamedEdits, writeEdit } from "./edits";
import { baseName, join, nameProblem, parentOf, sdkPath, shown } from "./paths";
import { type Place, rightsTo, routeTo } from "./place";
import { inTime, statIfAny } from "./remote";

export interface ActionProps {
  place: Place;
  label: string;
  blocked?: string;
}

export function newFile(folder: Place): void {
  openDialog({
    title: "New file",
    body: <NameInput />,
    action: "Create",
    async submit(_, form) {
      const path = await freePath(folder, form);
      await folder.workspace.files.write(sdkPath(path), "", { ifAbsent: true, signal: inTime() });
      go(routeTo(folder, path));
    },
  });
}

export function newFolder(folder: Place): void {
  openDialog({
    title: "New folder",
    body: <NameInput />,
    action: "Create",
    async submit(_, form) {
      const path = await freePath(folder, form);
      await folder.workspace.files.mkdir(sdkPath(path), { signal: inTime() });
      go(routeTo(folder, path));
    },
  });
}

export function RenameButton(props: ActionProps & { onDone: (path: string) => void }): VNode {
  const { place, label, blocked, onDone } = props;
  const name = baseName(place.path);

  function ask() {
    openDialog({
      title: `Rename ${shown(name)}`,
      subject: place.path,
      // An input would drop a line break without a trace.
      body: <NameInput initial={name.replace(/[\r\n]/g, " ")} />,
      action: "Rename",
      async submit(_, form) {
        if (form.get("name") === name) return;
        const path = await freePath({ ...place, path: parentOf(place.path) }, form);
        await rename(place, path);
        onDone(path);
      },
    });
  }

  const right = rightsTo("arrange", place);
  return <IconButton icon={TextCursorInput} label={label} right={right} blocked={blocked} onClick={ask} />;
}

async function rename(place: Place, path: string) {
  const clash = renamedEdits(place, path).find(({ to }) => readEdit(to));
  if (clash) throw new Error(`You have unsaved edits in ${shown(clash.to.path)}. Save or discard them first.`);

  await place.workspace.files.move(sdkPath(place.path), sdkPath(path), { signal: inTime() });

  for (const { from, to } of renamedEdits(place, path)) {
    const edit = readEdit(from);
    writeEdit(from, undefined);
    writeEdit(to, edit);
  }
}

/** The name is taken as typed, spaces and all. Asking first gives a plain message, and `mkdir` would not refuse. */
async function freePath(folder: Place, form: FormData): Promise<string> {
  const name = form.get("name") as string;
  const problem = nameProblem(name);
  if (problem) throw new Error(problem);

  const path = join(folder.path, name);
  if (await statIfAny(folder.workspace.files, path)) throw new Error(`This folder already has “${shown(name)}”.`);
  return path;
}

function NameInput({ initial }: { initial?: string }) {
  return <Field label="Name" name="name" required autocapitalize="none" defaultValue={initial} />;
}
