// Drafts, for components. They outlast a change of tab, a reload and a new sign-in, and the browser's tabs share them.

import { useCallback, useLayoutEffect, useState } from "preact/hooks";
import { Cell } from "./cell";
import { DraftStore } from "./draft-store";
import { guardLeaving } from "./leave-guard";

/** `ptyard ui` serves one person, who has no id. */
let store = new DraftStore(localStorage, "");

/** The key of the draft that changed last. */
export const edited = new Cell("");

/** Whether a draft would be lost with the page, because the browser's storage is full. */
export const draftsAtRisk = new Cell(false);

addEventListener("storage", (event) => {
  const key = store.draftAt(event.key ?? "");
  if (key !== undefined) edited.set(key);
});

/** Called once, before anything is drawn. The page loads again if the person changes. */
export function openDrafts(owner: string): void {
  store = new DraftStore(localStorage, owner);
  store.prune();
}

export const draftKeys = (prefix = ""): string[] => store.keys(prefix);

export const hasDrafts = (): boolean => draftKeys().length > 0;

export const deleteDrafts = (): void => store.clear();

export const readDraft = (key: string): string => store.read(key);

/** An empty text deletes the draft. False means that the storage is full, and it lasts only as long as the page. */
export function writeDraft(key: string, text: string): boolean {
  const isSaved = store.write(key, text);
  edited.set(key);

  if (store.hasUnsaved !== draftsAtRisk.value) {
    draftsAtRisk.set(store.hasUnsaved);
    guardLeaving(draftsAtRisk, store.hasUnsaved);
  }
  return isSaved;
}

export function useDraft(key: string): [string, (text: string) => void] {
  const [, setSeen] = useState("");

  useLayoutEffect(() => {
    setSeen(readDraft(key));
    return edited.subscribe((changed) => {
      if (changed === key) setSeen(readDraft(key));
    });
  }, [key]);

  const write = useCallback((text: string) => void writeDraft(key, text), [key]);
  return [readDraft(key), write];
}
