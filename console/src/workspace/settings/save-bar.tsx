// The foot of the settings. It says what saving would do, and asks first where that loses something.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Workspace } from "../../api/resources";
import { count, messageOf } from "../../text";
import { Button } from "../../ui/button";
import { openDialog } from "../../ui/dialog";
import { Notice } from "../../ui/states";
import { reportFailure } from "../../ui/toasts";
import { ConsequenceList } from "../consequence-list";
import { hasPod, type Subject } from "../consequences";
import { toChange } from "../rights";
import { freshSubject } from "../subject";
import { useIsMounted } from "../use-mounted";
import type { Edit, Review } from "./edit";
import { effectsOf, type Effects } from "./effects";
import { FIELDS, type Field } from "./fields";
import { saveEdit } from "./save";

interface Props {
  subject: Subject;
  edit: Edit;
  review: Review;
  onSaved: (stored: Workspace, sent: Edit) => void;
  onDiscard: () => void;
}

const listed = (items: string[]) => new Intl.ListFormat("en").format(items);

const labelsOf = (fields: Field[]) => listed(fields.map(({ label }) => `“${label}”`));

const replacement = ({ replacing }: Effects) => `Saving replaces the pod, because it changes ${listed(replacing)}.`;

function obstacle({ changed, conflicts, errors }: Review): string | undefined {
  if (conflicts.length > 0) return `Someone else has changed ${labelsOf(conflicts)}. Choose which value to keep.`;

  const invalid = FIELDS.filter(({ path }) => path in errors);
  if (invalid.length > 0) return `Correct ${labelsOf(invalid)} first.`;
  return changed.length === 0 ? "Nothing has changed." : undefined;
}

/** The form is long, and the field may be far out of sight. */
function showObstacle() {
  const setting = document.querySelector(".setting:has(.setting-conflict, .setting-notes .bad)");
  setting?.querySelector<HTMLElement>("input, select, textarea, button")?.focus({ preventScroll: true });
  setting?.scrollIntoView({ block: "center" });
}

export function SaveBar({ subject, edit, review, onSaved, onDiscard }: Props): JSX.Element {
  const { workspace } = subject;
  const { next, changed } = review;
  const [busy, setBusy] = useState(false);
  const [hasSaved, setHasSaved] = useState(false);
  const isMounted = useIsMounted();
  const title = `${workspace.metadata.name} in ${workspace.metadata.namespace}`;
  const effects = effectsOf(subject, next);
  const blocked = obstacle(review);

  // "Saved" must not come back for a later edit that is discarded.
  useEffect(() => {
    if (changed.length > 0) setHasSaved(false);
  }, [changed.length]);

  async function save() {
    const current = await freshSubject(workspace);
    const accepted = effectsOf(current, next);
    const isReplacing = accepted.replacing.length > 0;

    async function send() {
      onSaved(await saveEdit(current, edit, accepted), edit);
      setHasSaved(true);
    }

    if (accepted.lost.length === 0) return send();
    if (!isMounted()) throw new Error("you left before confirming. Your edit is kept.");

    openDialog({
      title: isReplacing ? `Replace the pod of ${title}?` : `Save the settings of ${title}?`,
      body: (
        <>
          {isReplacing && <p>{replacement(accepted)}</p>}
          <ConsequenceList {...accepted} />
        </>
      ),
      action: isReplacing ? "Save and replace the pod" : "Save anyway",
      danger: true,
      submit: send,
    });
  }

  function start() {
    setBusy(true);
    save()
      .catch((error) => reportFailure(`Could not save the settings of ${workspace.metadata.name}: ${messageOf(error)}`))
      .finally(() => setBusy(false));
  }

  function discard() {
    openDialog({
      title: "Discard your changes?",
      body: <p>What you typed in {labelsOf(changed)} is lost.</p>,
      action: "Discard",
      danger: true,
      submit: () => Promise.resolve(onDiscard()),
    });
  }

  const outlook = hasPod(workspace) ? "The pod keeps running." : "It has no pod, so nothing is interrupted.";
  const settled = hasSaved ? "Saved." : "No unsaved changes.";
  const isHarmless = !blocked && effects.lost.length === 0;

  return (
    <>
      {changed.length > 0 && blocked && (
        <Notice tone="attention">
          {blocked}{" "}
          <button type="button" class="text-link" onClick={showObstacle}>
            Go to it
          </button>
        </Notice>
      )}
      {changed.length > 0 && effects.lost.length > 0 && (
        <Notice tone="attention">{effects.replacing.length > 0 ? replacement(effects) : effects.lost[0]}</Notice>
      )}
      <footer class="save-bar">
        <p class="hint grow" role="status">
          {changed.length === 0 ? settled : `${count(changed.length, "unsaved change")}.`} {isHarmless && outlook}
        </p>
        {Object.keys(edit).length > 0 && (
          <Button onClick={changed.length > 0 ? discard : onDiscard}>Discard changes</Button>
        )}
        <Button class="primary" right={toChange(workspace)} blocked={blocked} busy={busy} onClick={start}>
          Save
        </Button>
      </footer>
    </>
  );
}
