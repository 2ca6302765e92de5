import type { TurnChanges } from "@ptyard/sdk/web";
import { Undo2 } from "lucide-preact";
import type { VNode } from "preact";
import type { Right } from "../state/rights";
import { count, sentence } from "../text";
import { Button } from "../ui/button";
import { openDialog } from "../ui/dialog";
import { Notice } from "../ui/states";
import { limits } from "./limits";
import type { FileDiff } from "./patch";
import { visible } from "./segments";
import { taskCaveat, undoEffect, undoObstacle } from "./undo-text";
import type { Subject } from "./use-changes";

interface UndoProps {
  subject: Subject;
  turn: TurnChanges;
  turns: TurnChanges[];
  /** Absent if the turn's diff could not be loaded, as when it is too large. It can be undone all the same. */
  files?: FileDiff[];
  isLoading: boolean;
  isUndone: boolean;
  rights: Right[];
  /** Called after a failure too, since an undo that failed may have changed files. */
  onSettled: () => void;
}

function Consequences({ subject, turn, files = [] }: UndoProps) {
  const { workspace, task } = subject;
  const named = files.slice(0, limits.undoFiles);
  const total = turn.changes?.files ?? files.length;

  return (
    <>
      <p>
        This takes the turn's changes out of {total > 0 ? count(total, "file") : "the files"} in the workspace. Later
        edits are kept. If one conflicts, nothing is undone.
      </p>
      {named.length > 0 && (
        <ul class="review-undo-files" tabIndex={0} aria-label="Files that change">
          {named.map((file) => (
            <li>
              <bdi class="mono">{visible(file.path)}</bdi> <span class="quiet">will be {undoEffect(file)}</span>
            </li>
          ))}
          {total > named.length && <li class="quiet">and {count(total - named.length, "more file")}</li>}
        </ul>
      )}
      {turn.notices?.map((notice) => (
        <Notice tone="attention">{sentence(visible(notice))}</Notice>
      ))}
      {workspace.status?.phase === "Sleeping" && <p>The workspace is asleep, and this wakes it.</p>}
      <p>Commits stay as they are, and the agent is not told. The undo is listed as a turn, and can be undone too.</p>
      {task && <Notice tone="attention">{taskCaveat(task)}</Notice>}
    </>
  );
}

export function UndoButton(props: UndoProps): VNode {
  const { subject, turn, turns, isLoading, isUndone, rights, onSettled } = props;

  function ask() {
    // With one id for the dialog, trying again after a lost answer cannot undo twice.
    const id = `undo-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
    const submit = () => subject.conversation.undo({ turn: turn.number, id }).finally(onSettled);

    const body = <Consequences {...props} />;
    openDialog({ title: `Undo turn ${turn.number}?`, body, action: "Undo", danger: true, submit });
  }

  return (
    <Button
      right={rights}
      blocked={isUndone ? "This turn is undone already." : undoObstacle(turn, turns, subject.workspace, subject.task)}
      busy={isLoading}
      onClick={ask}
    >
      <Undo2 />
      Undo turn
    </Button>
  );
}
