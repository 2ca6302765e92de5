// Comments that went out as one prompt and are not known to have arrived. They go again as the same text under the same
// id, which runs once. A prompt that was written anew would differ, since line numbers move with the agent's work.

import { sentence } from "../text";
import type { Comment, PlacedComment } from "./comment";
import { writePrompt } from "./prompt";

export interface Batch {
  id: string;
  prompt: string;
  comments: Pick<Comment, "id" | "text">[];
  note: string;
  /** Whether a try may have arrived. It is false while every try has been refused. */
  isInDoubt: boolean;
}

export function parseBatch(json: string): Batch | undefined {
  return json ? (JSON.parse(json) as Batch) : undefined;
}

export function isIn(comments: Batch["comments"], { id, text }: Pick<Comment, "id" | "text">): boolean {
  return comments.some((comment) => comment.id === id && comment.text === text);
}

/** Whether the person still wants all of it sent, as it is. */
function isIntact(batch: Batch, comments: Comment[], note: string): boolean {
  return batch.comments.every((comment) => isIn(comments, comment)) && (batch.note === "" || batch.note === note);
}

function newBatch(comments: PlacedComment[], note: string): Batch {
  return {
    id: crypto.randomUUID(),
    prompt: writePrompt(comments, note),
    comments: comments.map(({ id, text }) => ({ id, text })),
    note,
    isInDoubt: false,
  };
}

/** What to send, in order. What was written after an earlier try follows it as a prompt of its own. */
export function planBatches(earlier: Batch | undefined, comments: PlacedComment[], note: string): Batch[] {
  if (!earlier || !isIntact(earlier, comments, note)) return [newBatch(comments, note)];

  const laterComments = comments.filter((comment) => !isIn(earlier.comments, comment));
  const laterNote = earlier.note === "" ? note : "";
  if (laterComments.length === 0 && laterNote.trim() === "") return [earlier];
  return earlier.isInDoubt ? [earlier, newBatch(laterComments, laterNote)] : [newBatch(comments, note)];
}

/** What is known of a send that was not confirmed, while any of it is still here. `cause` is absent after a reload. */
export function describeFailure(
  batch: Batch,
  comments: Comment[],
  note: string,
  cause: string | undefined,
): string | undefined {
  const hasComments = batch.comments.some(({ id }) => comments.some((comment) => comment.id === id));
  const hasNote = batch.note !== "" && note !== "";
  if (!hasComments && !hasNote) return undefined;
  if (!batch.isInDoubt) return cause && `Sending was refused, and your comments are kept. ${sentence(cause)}`;

  const advice = isIntact(batch, comments, note)
    ? "If you send them again, they run only once."
    : "You have changed them since, so see whether the agent has them before you send.";
  return ["Your comments may have arrived, and are kept.", cause && sentence(cause), advice].filter(Boolean).join(" ");
}
