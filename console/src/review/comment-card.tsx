import { Pencil, Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "../ui/controls";
import { anchorAt, describeLines } from "./anchor";
import type { PlacedComment } from "./comment";
import { limits } from "./limits";
import { quoteLine } from "./prompt";
import { visible } from "./segments";
import type { CommentStore, Editing } from "./use-comments";

interface CardProps {
  comment: PlacedComment;
  store: CommentStore;
  /** Takes the focus, when the control that had it goes. */
  onLeave: () => void;
}

/** The requests for an editor that have been given the focus. */
const focused = new WeakSet<Editing>();

function Editor({ comment, store, onLeave }: CardProps) {
  const { id, place } = comment;
  const { editing } = store;
  const input = useRef<HTMLTextAreaElement>(null);
  const canExtend = place && place.first > 0 && comment.anchor.lines.length < limits.commentLines;

  useLayoutEffect(() => {
    // A new diff can move an open editor. It takes back a focus that it lost, but not one that is elsewhere.
    if (!editing || (focused.has(editing) && document.activeElement !== document.body)) return;
    focused.add(editing);

    const end = input.current?.value.length ?? 0;
    input.current?.focus({ preventScroll: true });
    input.current?.setSelectionRange(end, end);

    // A frame later, since the list has to make room for the editor first.
    const frame = requestAnimationFrame(() => input.current?.parentElement?.scrollIntoView({ block: "nearest" }));
    return () => cancelAnimationFrame(frame);
  }, [editing]);

  function close() {
    store.edit();
    onLeave();
  }

  function onKeyDown(event: KeyboardEvent) {
    const isDone = event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey));
    if (!isDone || event.isComposing) return;

    event.preventDefault();
    close();
  }

  function extend() {
    if (place) store.change(id, { anchor: anchorAt({ ...place, first: place.first - 1 }) });
    input.current?.focus();
  }

  return (
    <div class="review-editor">
      <textarea
        ref={input}
        aria-label="Comment"
        placeholder="What should the agent change here?"
        value={comment.text}
        onInput={(event) => store.change(id, { text: event.currentTarget.value })}
        onKeyDown={onKeyDown}
      />
      <footer>
        {canExtend && (
          <button type="button" onClick={extend}>
            Include the line above
          </button>
        )}
        <button type="button" class="primary" onClick={close}>
          Done
        </button>
      </footer>
    </div>
  );
}

/** `standsAlone` is for a comment that is not under its lines, and so has to quote them. */
export function CommentCard(
  props: CardProps & { standsAlone?: boolean; isEditing: boolean; onEdit: () => void },
): VNode {
  const { comment, store, onLeave, standsAlone, isEditing, onEdit } = props;
  const { anchor, turn } = comment;

  const lines = describeLines(anchor.lines);
  const source = turn === undefined ? "" : `, in turn ${turn}`;
  const title = standsAlone ? `${visible(anchor.path)}, ${lines}${source}` : `Comment on ${lines}`;

  function remove() {
    store.remove(comment.id);
    onLeave();
  }

  return (
    <article class="review-comment" aria-label={title}>
      <header>
        <bdi class="grow">{title}</bdi>
        {comment.isOutdated && <span class="badge attention">Outdated</span>}
        {!isEditing && <IconButton icon={Pencil} label="Edit the comment" onClick={onEdit} />}
        <IconButton icon={Trash2} label="Delete the comment" onClick={remove} />
      </header>
      {comment.isOutdated && <p class="hint">The diff no longer has these lines. The comment is sent all the same.</p>}
      {standsAlone && <pre class="verbatim">{anchor.lines.map(quoteLine).join("\n")}</pre>}
      {isEditing ? (
        <Editor comment={comment} store={store} onLeave={onLeave} />
      ) : (
        <p class="verbatim">{comment.text}</p>
      )}
    </article>
  );
}
