import { Binary, Download, FileX, Save, Undo2 } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useId, useMemo, useState } from "preact/hooks";
import { useRight } from "../state/rights";
import { go } from "../state/route";
import { harmless } from "../text";
import { Button } from "../ui/button";
import { IconButton } from "../ui/controls";
import { lazy } from "../ui/lazy";
import { Empty, Failure, Loading, Notice } from "../ui/states";
import { attempt } from "../ui/toasts";
import { FollowingStatus, PathBar, StaleNotice } from "./bars";
import { askToDiscard, Comparison, ConflictBar } from "./conflict";
import { versionOf } from "./contents";
import { DeleteButton } from "./delete";
import { editKey } from "./edits";
import { RenameButton } from "./naming";
import { parentOf, shown } from "./paths";
import { type Place, rightsTo, routeTo } from "./place";
import { download } from "./remote";
import { describeFormat } from "./text-format";
import { type OpenFile, useOpenFile } from "./use-open-file";

const Editor = lazy(async () => (await import("./editor")).Editor);

interface Props {
  place: Place;
  /** Given while the file cannot be read. It is shown unless there are unsaved edits. */
  standIn?: ComponentChildren;
}

/** Shows a file's source, whatever its type: a workspace's HTML or SVG must never run beside the token. */
export function FileView({ place, standIn }: Props): VNode {
  const open = useOpenFile(place, !standIn);
  const { file, edit, text, base, conflict, saving } = open;
  const contents = file.value;
  const mayWrite = useRight(rightsTo("write", place));
  const [isComparing, setComparing] = useState(false);
  const hintId = useId();

  const guard = { verdict: mayWrite, blocked: whyNoSave(place), busy: saving.state === "busy" };
  const whileSaving = guard.busy ? "The file is being saved." : undefined;
  useSaveKey(() => mayWrite.allowed && void open.save());

  const format = useMemo(() => (base === undefined ? "" : describeFormat(base)), [base]);
  if (!conflict && isComparing) setComparing(false);

  // After a save that woke the workspace, its status may still be on the way.
  const hasJustSaved = saving.state === "saved" && place.resource.status?.phase === "Pending";
  const isShown = !standIn || Boolean(edit) || hasJustSaved;
  const unfit = !edit && contents?.kind === "text" ? contents.readOnly : undefined;
  const whyReadOnly = unfit ?? mayWrite.reason;
  const hasEditor = isShown && text !== undefined;

  return (
    <>
      <PathBar place={place}>
        {!standIn && contents && contents.kind !== "missing" && <FileActions place={place} blocked={whileSaving} />}
        {edit && (
          <IconButton
            icon={Undo2}
            label="Discard edits"
            blocked={whileSaving}
            onClick={() => askToDiscard(place, "Discard")}
          />
        )}
        {hasEditor && !unfit && (
          <Button
            {...guard}
            class="primary"
            aria-keyshortcuts="Control+S Meta+S"
            blocked={edit ? guard.blocked : "There are no edits to save."}
            onClick={() => void open.save()}
          >
            <Save /> Save
          </Button>
        )}
      </PathBar>

      {standIn && edit && <Notice tone="attention">{whileUnreadable(place)}</Notice>}
      {!standIn && (contents || edit) && <StaleNotice following={file.following} error={file.error} />}
      {hasEditor && whyReadOnly && <Notice tone="quiet">{whyReadOnly}</Notice>}
      {edit && saving.state === "failed" && <Notice>Could not save: {harmless(saving.cause)}</Notice>}
      {edit && saving.state === "refused" && !conflict && (
        <Notice>Not saved: the file was changing at that moment. Save again.</Notice>
      )}
      {conflict && contents && (
        <ConflictBar
          place={place}
          conflict={conflict}
          contents={contents}
          wasRefused={saving.state === "refused"}
          isComparing={isComparing}
          guard={guard}
          onCompare={() => setComparing(!isComparing)}
          onOverwrite={() => void open.save(versionOf(contents))}
        />
      )}
      {isComparing && edit && contents?.kind === "text" && (
        <Comparison path={place.path} theirs={contents.exact} edit={edit} />
      )}

      {!isShown && standIn}
      {isShown && text === undefined && <NoText file={file} />}
      {hasEditor && (
        <Editor
          id={editKey(place)}
          path={place.path}
          text={text}
          readOnly={Boolean(unfit) || !mayWrite.allowed}
          describedBy={hintId}
          onChange={open.type}
        />
      )}

      {isShown && (contents || edit) && (
        <footer class="file-status">
          {!standIn && <FollowingStatus following={file.following} />}
          <SaveStatus open={open} />
          <span class="grow" />
          {hasEditor && (
            <span id={hintId} class="roomy-only">
              Esc, then Tab, leaves the editor
            </span>
          )}
          {hasEditor && !unfit && <span class="roomy-only">{format}</span>}
        </footer>
      )}
    </>
  );
}

function FileActions({ place, blocked }: { place: Place; blocked?: string }) {
  const show = (path: string) => go(routeTo(place, path), { replace: true });

  return (
    <>
      <IconButton
        icon={Download}
        label="Download"
        onClick={() => attempt(download(place.workspace.files, place.path), `Could not download ${shown(place.path)}`)}
      />
      <RenameButton place={place} label="Rename" blocked={blocked} onDone={show} />
      <DeleteButton place={place} label="Delete file" blocked={blocked} onDone={() => show(parentOf(place.path))} />
    </>
  );
}

function NoText({ file }: Pick<OpenFile, "file">) {
  if (file.value?.kind === "missing") return <Empty icon={FileX} title="This file was deleted or moved" />;
  if (file.value?.kind === "binary") {
    return (
      <Empty icon={Binary} title="This file is not text">
        <p>It has NUL bytes, so it cannot be shown or edited here. You can download it.</p>
      </Empty>
    );
  }
  return file.error ? <Failure title="Cannot read this file" message={file.error} retry={file.reload} /> : <Loading />;
}

function SaveStatus({ open: { edit, saving } }: { open: OpenFile }) {
  let label = "";
  if (saving.state === "busy") label = "Saving…";
  else if (edit) label = "Unsaved edits";
  else if (saving.state === "saved") label = "Saved";

  return (
    <span role="status" class={edit ? "attention" : undefined}>
      {label}
    </span>
  );
}

/** It also holds back the browser's own dialog, which would save the page. */
function useSaveKey(save: () => unknown) {
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      const isSave = (event.ctrlKey || event.metaKey) && !event.altKey && event.key.toLowerCase() === "s";
      if (!isSave) return;
      event.preventDefault();
      if (!document.querySelector("dialog[open]")) save();
    }

    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });
}

function whyNoSave({ resource }: Place): string | undefined {
  if (resource.status?.phase === "Suspended") return "The workspace is suspended. Resume it to save.";
  if (resource.status?.phase === "Expired") return "The workspace has expired. Start it again to save.";
  return undefined;
}

function whileUnreadable(place: Place): string {
  const isAsleep = place.resource.status?.phase === "Sleeping";
  const cause = isAsleep ? "The workspace is asleep, and saving wakes it." : whyNoSave(place);
  return `${cause ?? "The file cannot be read now."} Your edits are kept in this browser.`;
}
