import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Cell, useCell } from "../state/cell";
import { messageOf } from "../text";
import { reportFailure } from "../ui/toasts";
import { type Conflict, conflictOf, type Contents, type Edit, holds } from "./contents";
import { editKey, readEdit, useEdit, writeEdit } from "./edits";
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

/** The edits that are being saved, by their keys. A save goes on when its file is left. */
const savesUnderWay = new Cell<string[]>([]);

export function useOpenFile(place: Place, hasPod: boolean): OpenFile {
  const { workspace, path } = place;
  const file = useFollowed({ workspace, path, hasPod, load: readContents, watch: watchFile });
  const contents = file.value;
  const edit = useEdit(place);

  const key = editKey(place);
  const isBusy = () => savesUnderWay.value.includes(key);
  const [lastSave, setLastSave] = useState<Saving>({ state: "idle" });
  const saving: Saving = useCell(savesUnderWay).includes(key) ? { state: "busy" } : lastSave;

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
    if (contents && edit && !isBusy() && holds(contents, edit)) writeEdit(place, undefined);
  });

  function type(text: string) {
    const earlier = readEdit(place);
    const base = earlier?.base ?? exact ?? edit?.base;
    if (base === undefined) return;

    // Without a pod the editor is shown only for an edit, and during a save the base is about to change.
    const isUndone = hasPod && !isBusy() && !conflict && text === toEditor(base);
    writeEdit(place, isUndone ? undefined : { base, text });

    // The outcome of the last save says nothing about a new edit.
    if (!earlier && !isBusy()) setLastSave({ state: "idle" });
  }

  async function save(overwrite?: string) {
    const sent = readEdit(place);
    if (!sent || isBusy()) return;

    savesUnderWay.set([...savesUnderWay.value, key]);
    setLastSave({ state: "idle" });
    try {
      const { isSaved, contents } = await saveEdit(workspace.files, path, sent, overwrite);
      compared.current = contents;
      file.set(contents);
      if (isSaved && contents.kind === "text") keepLaterTyping(place, sent, contents.exact);
      setLastSave({ state: isSaved ? "saved" : "refused" });
      if (!isSaved) reportIfClosed("it changed in the workspace");
    } catch (error) {
      setLastSave({ state: "failed", cause: messageOf(error) });
      reportIfClosed(messageOf(error));
    } finally {
      savesUnderWay.set(savesUnderWay.value.filter((it) => it !== key));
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
