// The choices when a file has changed under unsaved edits.

import { CircleAlert } from "lucide-preact";
import type { VNode } from "preact";
import { TextDiff } from "../review/text-diff";
import { Button, type Guard } from "../ui/button";
import { openDialog } from "../ui/dialog";
import type { Conflict, Contents, Edit } from "./contents";
import { writeEdit } from "./edits";
import { baseName, shown } from "./paths";
import type { Place } from "./place";
import { fromEditor } from "./text-format";

interface Props {
  place: Place;
  conflict: Conflict;
  contents: Contents;
  /** Whether a save has just been held back for this. */
  wasRefused: boolean;
  isComparing: boolean;
  /** What saving needs. */
  guard: Guard;
  onCompare: () => void;
  onOverwrite: () => void;
}

export function ConflictBar(props: Props): VNode {
  const { place, conflict, contents, wasRefused, isComparing, guard, onCompare, onOverwrite } = props;
  const isDeleted = conflict === "deleted";

  // The bar goes as soon as the save starts, and would take the focus with it.
  function overwrite({ target }: MouseEvent) {
    (target as Element).closest(".pane")?.querySelector<HTMLElement>("[role=textbox]")?.focus();
    onOverwrite();
  }

  return (
    <div class="conflict">
      <CircleAlert class="attention" />
      <p class="grow" role="alert">
        {wasRefused && <strong>Not saved. </strong>}
        This file {isDeleted ? "was deleted or moved" : "has changed"} in the workspace since you began to edit it.{" "}
        {contents.kind === "text" && contents.readOnly}
        {contents.kind === "binary" && "It is no longer text."}
      </p>
      <div class="row">
        {contents.kind === "text" && (
          <Button aria-pressed={isComparing} onClick={onCompare}>
            Compare
          </Button>
        )}
        <Button {...guard} onClick={overwrite}>
          {isDeleted ? "Create it again" : "Overwrite"}
        </Button>
        {!isDeleted && <Button onClick={() => askToDiscard(place, "Take theirs")}>Take theirs</Button>}
      </div>
    </div>
  );
}

export function Comparison({ path, theirs, edit }: { path: string; theirs: string; edit: Edit }): VNode {
  return (
    <section class="comparison" aria-label="Comparison">
      <p class="hint">What overwriting would do: removed lines are the workspace's, and added lines are yours.</p>
      <TextDiff path={path} oldText={theirs} newText={fromEditor(edit.text, edit.base)} />
    </section>
  );
}

export function askToDiscard(place: Place, action: string): void {
  openDialog({
    title: `Discard your edits in ${shown(baseName(place.path))}?`,
    body: <p>What you typed since the last save is lost. The workspace stays as it is.</p>,
    action,
    danger: true,
    submit: () => Promise.resolve(writeEdit(place, undefined)),
  });
}
