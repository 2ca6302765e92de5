// Typed text that has not been sent, kept in the browser's storage under the id of the person who typed it.

import { limits } from "./limits";

const PREFIX = "ptyard.draft.";

type Store = Pick<Storage, "getItem" | "setItem" | "removeItem" | "key" | "length">;

interface Saved {
  text: string;
  editedAt: number;
}

function parse(json: string | null): Saved | undefined {
  try {
    const saved = JSON.parse(json ?? "") as Saved;
    return typeof saved.text === "string" ? saved : undefined;
  } catch {
    return undefined;
  }
}

export class DraftStore {
  private readonly prefix: string;
  /** The drafts that the storage had no room for. They last until the page is left. */
  private readonly unsaved = new Map<string, string>();

  constructor(
    private readonly storage: Store,
    owner: string,
    private readonly now: () => number = Date.now,
  ) {
    // The slash cannot be part of an encoded id, so no id is a prefix of another.
    this.prefix = `${PREFIX}${encodeURIComponent(owner)}/`;
  }

  get hasUnsaved(): boolean {
    return this.unsaved.size > 0;
  }

  keys(start = ""): string[] {
    const saved = this.storageKeys(this.prefix).map((key) => key.slice(this.prefix.length));
    return [...new Set([...saved, ...this.unsaved.keys()])].filter((key) => key.startsWith(start));
  }

  read(key: string): string {
    return this.unsaved.get(key) ?? parse(this.storage.getItem(this.prefix + key))?.text ?? "";
  }

  /** An empty text deletes the draft. It says whether the storage took it. */
  write(key: string, text: string): boolean {
    this.unsaved.delete(key);
    if (text === "") {
      this.storage.removeItem(this.prefix + key);
      return true;
    }

    try {
      this.storage.setItem(this.prefix + key, JSON.stringify({ text, editedAt: this.now() }));
      return true;
    } catch {
      this.unsaved.set(key, text);
      return false;
    }
  }

  /** The draft that a key of the storage holds, if it is this person's. */
  draftAt(storageKey: string): string | undefined {
    return storageKey.startsWith(this.prefix) ? storageKey.slice(this.prefix.length) : undefined;
  }

  clear(): void {
    this.unsaved.clear();
    for (const key of this.storageKeys(this.prefix)) this.storage.removeItem(key);
  }

  /** Deletes everyone's old drafts, since their owners may never come back to this browser. */
  prune(): void {
    for (const key of this.storageKeys(PREFIX)) {
      const editedAt = parse(this.storage.getItem(key))?.editedAt ?? 0;
      if (this.now() - editedAt > limits.draftTtlMs) this.storage.removeItem(key);
    }
  }

  private storageKeys(prefix: string): string[] {
    const keys = Array.from({ length: this.storage.length }, (_, index) => this.storage.key(index) ?? "");
    return keys.filter((key) => key.startsWith(prefix));
  }
}
