// A review, once its objects are known and may be read: the toolbar, the notices, the diff and the comments.

import { Download } from "lucide-preact";
import type { VNode } from "preact";
import { count, messageOf, sentence } from "../text";
import { IconButton } from "../ui/controls";
import { save } from "../ui/save";
import { Loading, Notice } from "../ui/states";
import { anchorAt, type Place } from "./anchor";
import { placeComment } from "./comment";
import { DiffBrowser } from "./diff-browser";
import { DiffStat } from "./diff-stat";
import { absenceOf, diffNotices } from "./notices";
import { type Names, undoRights } from "./rights";
import { type Delivery, SendPanel } from "./send-panel";
import { TurnPicker } from "./turn-picker";
import { undoneTurns } from "./turns";
import { LoadFailure, NoDiff } from "./unavailable";
import { UndoButton } from "./undo-button";
import { type LoadedDiff, type Subject, useCheckpoints, useTurnDiff, useWholeDiff } from "./use-changes";
import { useComments } from "./use-comments";

export interface Selection {
  /** A number from the list of checkpoints. Absent for all changes. */
  turn?: number;
  file?: string;
}

interface ChangesProps extends Selection {
  names: Names;
  subject: Subject;
  delivery: Delivery;
  onSelect: (selection: Selection) => void;
}

function Totals({ diff }: { diff: LoadedDiff }) {
  return (
    <span class="review-totals">
      {count(diff.files.length, "file")} <DiffStat added={diff.added} removed={diff.removed} />
      {diff.root === "repository" && <span>as of the last attempt</span>}
      {diff.source.archived && <span class="badge quiet">From the archive</span>}
    </span>
  );
}

export function Changes({ names, subject, delivery, turn, file, onSelect }: ChangesProps): VNode {
  const store = useComments(subject.session);
  const checkpoints = useCheckpoints(subject);
  const list = checkpoints.value;
  const turns = list?.turns ?? [];

  // Comments on all changes need that diff in any view, to be sent with their current numbers.
  const needsWhole = turn === undefined || store.comments.some((comment) => comment.turn === undefined);
  const whole = useWholeDiff(subject, list, needsWhole && Boolean(list ?? checkpoints.error));
  const single = useTurnDiff(subject, list, turn);
  const shown = turn === undefined ? whole : single;
  const diff = shown.value ?? undefined;
  const error = shown.error ?? checkpoints.error;

  const comments = store.comments.map((comment) => {
    if (comment.turn === undefined) return placeComment(comment, whole.value ?? undefined);
    return placeComment(comment, comment.turn === turn ? diff : undefined);
  });

  const shownTurn = turns.find(({ number }) => number === turn);
  const undoneBy = turn === undefined ? undefined : undoneTurns(turns).get(turn);
  const notices = diff ? diffNotices(diff, list, turn) : [];

  function reload() {
    checkpoints.reload();
    shown.reload();
  }

  function download({ source }: LoadedDiff) {
    const name = turn === undefined ? names.conversation : `${names.conversation}-turn-${turn}`;
    save(`${name}.patch`, new Blob([source.patch.slice()]));
  }

  function drawBody() {
    if (!diff) {
      // A task can have a diff though its conversation has none.
      const awaitsTask = subject.task && turn === undefined && whole.value === undefined;
      const absence = list && !awaitsTask && absenceOf(list, turn);
      if (error) return <LoadFailure error={error} retry={reload} />;
      return absence ? <NoDiff {...absence} /> : <Loading>Loading the changes…</Loading>;
    }
    if (diff.files.length === 0) return <NoDiff title="No files differ" causes={[]} />;

    const canComment = delivery.verdict.allowed !== false && !store.isFull;
    const addComment = (place: Place) => store.add({ turn, root: diff.root, anchor: anchorAt(place) });
    return (
      <DiffBrowser
        key={turn ?? "all"}
        files={diff.files}
        file={file}
        comments={comments.filter((comment) => comment.turn === turn)}
        store={store}
        onOpen={(file) => onSelect({ turn, file })}
        onComment={canComment ? addComment : undefined}
      />
    );
  }

  return (
    <div class="review">
      <header class="review-toolbar">
        <TurnPicker turns={turns} turn={turn} onPick={(turn) => onSelect({ turn })} />
        {diff && <Totals diff={diff} />}
        <span class="review-actions">
          {shownTurn && (
            <UndoButton
              subject={subject}
              turn={shownTurn}
              turns={turns}
              files={diff?.files}
              isLoading={Boolean(shownTurn.diffId) && !diff && !error}
              isUndone={undoneBy !== undefined}
              rights={undoRights(names)}
              onSettled={checkpoints.reload}
            />
          )}
          {diff && <IconButton icon={Download} label="Download the patch" onClick={() => download(diff)} />}
        </span>
      </header>

      {undoneBy !== undefined && <Notice tone="active">This turn was undone by turn {undoneBy}.</Notice>}
      {diff && error !== undefined && (
        <Notice>
          This may be out of date or incomplete. {sentence(messageOf(error))}{" "}
          <button onClick={reload}>Try again</button>
        </Notice>
      )}
      {notices.length > 0 && (
        <Notice tone="attention">
          {notices.map((notice) => (
            <span class="review-notice">{notice} </span>
          ))}
        </Notice>
      )}

      {drawBody()}
      {(diff || comments.length > 0 || store.note) && (
        <SendPanel comments={comments} store={store} delivery={delivery} turns={turns} />
      )}
    </div>
  );
}
