// A conversation's unsent comments. Every key that is typed goes to the drafts, so there is no unsaved state to lose.

import { useMemo, useState } from "preact/hooks";
import { draftKey } from "../agent/drafts";
import type { AgentSession } from "../api/resources";
import { readDraft, useDraft, writeDraft } from "../state/drafts";
import { type Batch, isIn, parseBatch } from "./batch";
import { type Comment, hasText, parseComments } from "./comment";
import { limits } from "./limits";

/** The one open editor. */
export interface Editing {
  id: string;
  /** It is in the list of all comments, and not under the comment's line. */
  isInList?: boolean;
}

export interface CommentStore {
  comments: Comment[];
  editing?: Editing;
  isFull: boolean;
  add: (comment: Omit<Comment, "id" | "text">) => void;
  change: (id: string, fields: Partial<Omit<Comment, "id">>) => void;
  /** Opens a comment's editor, or with no argument closes the open one. A comment that was left blank goes. */
  edit: (editing?: Editing) => void;
  remove: (id: string) => void;

  note: string;
  setNote: (note: string) => void;

  /** The last send, unless it is known to have arrived. */
  batch?: Batch;
  setBatch: (batch: Batch) => void;
  /** Removes what has arrived. Whatever was typed while it was on its way stays. */
  clearSent: (batch: Batch) => void;
}

export function useComments(session: AgentSession): CommentStore {
  const commentsKey = draftKey(session, "comments");
  const noteKey = draftKey(session, "note");
  const batchKey = draftKey(session, "batch");

  const [storedBatch] = useDraft(batchKey);
  const batch = useMemo(() => parseBatch(storedBatch), [storedBatch]);
  const [stored] = useDraft(commentsKey);
  const [note, setNote] = useDraft(noteKey);
  const [editing, setEditing] = useState<Editing>();
  const comments = useMemo(
    () => parseComments(stored).filter((comment) => hasText(comment) || comment.id === editing?.id),
    [stored, editing],
  );

  // This reads again, since another tab may have written, and since a send can end after the page has moved on.
  function update(change: (comments: Comment[]) => Comment[]) {
    const changed = change(parseComments(readDraft(commentsKey)));
    writeDraft(commentsKey, changed.length > 0 ? JSON.stringify(changed) : "");
  }

  return {
    comments,
    editing,
    isFull: comments.filter(hasText).length >= limits.comments,
    note,
    setNote,
    batch,

    add(fields) {
      const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
      update((comments) => [...comments.filter(hasText), { ...fields, id, text: "" }]);
      setEditing({ id });
    },

    change(id, fields) {
      update((comments) => comments.map((comment) => (comment.id === id ? { ...comment, ...fields } : comment)));
    },

    edit(editing) {
      update((comments) => comments.filter(hasText));
      setEditing(editing);
    },

    remove(id) {
      update((comments) => comments.filter((comment) => comment.id !== id));
    },

    setBatch(batch) {
      writeDraft(batchKey, JSON.stringify(batch));
    },

    clearSent(sent) {
      update((comments) => comments.filter((comment) => !isIn(sent.comments, comment)));
      if (readDraft(noteKey) === sent.note) writeDraft(noteKey, "");
      if (parseBatch(readDraft(batchKey))?.id === sent.id) writeDraft(batchKey, "");
    },
  };
}
