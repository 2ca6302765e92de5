import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../text";
import { reportFailure } from "../ui/toasts";
import { type Conflict, conflictOf, type Contents, type Edit, holds } from "./contents";
import { readEdit, useEdit, writeEdit } from "./edits";
import { shown } from "./paths";
import type { Place } from "./place";
import { readContents } from "./remote";
import { saveEdit } from "./save";
import { toEditor } from "./text-format";
import { type Followed, useFollowed } from "./use-followed";
import { watchFile } from "./watch";

/** An open file: what the workspace has, and what the person has made of it. */
export interface OpenFile {
  file: Followed<Contents>;
  edit?: Edit;
  /** What the editor shows. */
  text?: string;
  /** The exact text that this began as. */
  base?: string;
  conflict?: Conflict;
  saving: Saving;
  type: (text: string) => void;
  save: (overwrite?: string) => Promise<void>;
}

export type Saving = { state: "idle" | "busy" | "saved" | "refused" } | { state: "failed"; cause: string };

export function useOpenFile(place: Place, hasPod: boolean): OpenFile {
  const { workspace, path } = place;
  const file = useFollowed({ workspace, path, hasPod, load: readContents, watch: watchFile });
  const contents = file.value;
  const edit = useEdit(place);
  const [saving, setSaving] = useState<Saving>({ state: "idle" });
  const isBusy = useRef(false);

  const isOpen = useRef(true);
  useEffect(() => () => void (isOpen.current = false), []);

  const exact = contents?.kind === "text" ? contents.exact : undefined;
  const unedited = useMemo(() => (exact === undefined ? undefined : toEditor(exact)), [exact]);
  // During a save the watch may report the person's own write.
  const conflict = edit && contents && saving.state !== "busy" ? conflictOf(edit, contents) : undefined;

  // Only contents that have just been read may settle an edit: another tab may be editing a later version.
  const compared = useRef(contents);
  useLayoutEffect(() => {
    if (compared.current === contents) return;
    compared.current = contents;
    if (contents && edit && !isBusy.current && holds(contents, edit)) writeEdit(place, undefined);
  });

  function type(text: string) {
    const earlier = readEdit(place);
    const base = earlier?.base ?? exact ?? edit?.base;
    if (base === undefined) return;

    // Without a pod the editor is shown only for an edit, and during a save the base is about to change.
    const isUndone = hasPod && !isBusy.current && !conflict && text === toEditor(base);
    writeEdit(place, isUndone ? undefined : { base, text });

    // The outcome of the last save says nothing about a new edit.
    if (!earlier && !isBusy.current) setSaving({ state: "idle" });
  }

  async function save(overwrite?: string) {
    const sent = readEdit(place);
    if (!sent || isBusy.current) return;

    isBusy.current = true;
    setSaving({ state: "busy" });
    try {
      const { isSaved, contents } = await saveEdit(workspace.files, path, sent, overwrite);
      compared.current = contents;
      file.set(contents);
      if (isSaved && contents.kind === "text") keepLaterTyping(place, sent, contents.exact);
      setSaving({ state: isSaved ? "saved" : "refused" });
      if (!isSaved) reportIfClosed("it changed in the workspace");
    } catch (error) {
      setSaving({ state: "failed", cause: messageOf(error) });
      reportIfClosed(messageOf(error));
    } finally {
      isBusy.current = false;
    }
  }

  function reportIfClosed(cause: string) {
    if (!isOpen.current) reportFailure(`Could not save ${shown(path)}: ${cause}. Your edits are kept.`);
  }

  return {
    file,
    edit,
    text: edit?.text ?? unedited,
    base: edit?.base ?? exact,
    conflict,
    saving,
    type,
    save,
  };
}

/** What was typed while a save was under way is an edit of the saved text. */
function keepLaterTyping(place: Place, sent: Edit, saved: string) {
  const text = readEdit(place)?.text ?? sent.text;
  writeEdit(place, text === sent.text ? undefined : { base: saved, text });
}
