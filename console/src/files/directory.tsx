import type { FileEntry, Files } from "@ptyard/sdk/web";
import {
  Download,
  File,
  FilePlus,
  FileQuestionMark,
  FileSymlink,
  Folder,
  FolderOpen,
  FolderPlus,
  FolderX,
  RefreshCw,
} from "lucide-preact";
import type { VNode } from "preact";
import { useCallback, useEffect } from "preact/hooks";
import { href } from "../state/route";
import { bytes } from "../text";
import { Ago, IconButton } from "../ui/controls";
import { Empty, Failure, Loading } from "../ui/states";
import { attempt } from "../ui/toasts";
import { FollowingStatus, PathBar, StaleNotice } from "./bars";
import { DeleteButton } from "./delete";
import { newFile, newFolder, RenameButton } from "./naming";
import { Pages } from "./pages";
import { join, shown } from "./paths";
import { type Place, rightsTo, routeTo } from "./place";
import { download, readPage } from "./remote";
import { UploadButton } from "./upload-button";
import { uploads } from "./uploads";
import { useFollowed } from "./use-followed";
import { watchFolder } from "./watch";

const ICONS = { directory: Folder, symlink: FileSymlink, file: File, other: FileQuestionMark };

export function Directory({ place }: { place: Place }): VNode {
  const { workspace, path } = place;
  const { after } = place.route;
  const load = useCallback(
    (files: Files, path: string, signal?: AbortSignal) => readPage(files, path, after, signal),
    [after],
  );
  const { value, error, following, reload } = useFollowed({ workspace, path, hasPod: true, load, watch: watchFolder });
  const listing = value === "missing" ? undefined : value;

  // The person's own uploads show even while the watch is broken.
  const isBroken = following.state === "broken";
  useEffect(() => (isBroken ? uploads.arrivals.subscribe(reload) : undefined), [isBroken, reload]);

  return (
    <>
      <PathBar place={place}>
        <IconButton icon={RefreshCw} label="Refresh" onClick={reload} />
        {listing && (
          <>
            <IconButton
              icon={FilePlus}
              label="New file"
              right={rightsTo("write", place)}
              onClick={() => newFile(place)}
            />
            <IconButton
              icon={FolderPlus}
              label="New folder"
              right={rightsTo("arrange", place)}
              onClick={() => newFolder(place)}
            />
            <UploadButton place={place} />
          </>
        )}
      </PathBar>
      {value && <StaleNotice following={following} error={error} />}
      {!value && (error ? <Failure title="Cannot list this folder" message={error} retry={reload} /> : <Loading />)}
      {value === "missing" && <Empty icon={FolderX} title="This folder was deleted or moved" />}
      {listing && <Entries place={place} entries={listing.entries} onChange={reload} />}
      {value && (
        <footer class="file-status">
          <FollowingStatus following={following} />
          <span class="grow" />
          {listing && (listing.more || after) && <Pages place={place} listing={listing} />}
        </footer>
      )}
    </>
  );
}

function Entries({ place, entries, onChange }: { place: Place; entries: FileEntry[]; onChange: () => void }) {
  if (entries.length === 0) {
    return <Empty icon={FolderOpen} title={place.route.after ? "This page is empty" : "This folder is empty"} />;
  }

  const foldersFirst = entries.toSorted((a, b) => Number(b.type === "directory") - Number(a.type === "directory"));
  return (
    <div class="scroll">
      <table class="list files">
        <thead>
          <tr>
            <th>Name</th>
            <th class="end">Size</th>
            <th class="end wide-only">Mode</th>
            <th class="end wide-only">Modified</th>
            <th aria-label="Actions" />
          </tr>
        </thead>
        <tbody>
          {foldersFirst.map((entry) => (
            <Row
              key={entry.name}
              entry={entry}
              place={{ ...place, path: join(place.path, entry.name) }}
              onChange={onChange}
            />
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Row({ entry, place, onChange }: { entry: FileEntry; place: Place; onChange: () => void }) {
  const name = shown(entry.name);
  const Icon = ICONS[entry.type];
  const isUnnameable = entry.type === "other" && entry.name.includes("\ufffd");
  const blocked = isUnnameable ? "Its name is not UTF-8, so only a terminal can reach it." : undefined;

  const label = (
    <>
      <Icon class={entry.type} />
      <bdi class="file-name">{name}</bdi>
      {entry.target && <bdi class="hint clip">→ {shown(entry.target)}</bdi>}
    </>
  );
  return (
    <tr>
      <td>
        {entry.type === "other" ? (
          <span class="row">{label}</span>
        ) : (
          <a class="row" href={href(routeTo(place, place.path))}>
            {label}
          </a>
        )}
      </td>
      <td class="end hint">{entry.type === "file" && bytes(entry.size)}</td>
      <td class="end hint mono wide-only">{String(entry.mode)}</td>
      <td class="end hint wide-only">
        <Ago time={entry.modifiedMs} />
      </td>
      <td class="end">
        {entry.type === "file" && (
          <IconButton
            icon={Download}
            label={`Download ${name}`}
            onClick={() => attempt(download(place.workspace.files, place.path), `Could not download ${name}`)}
          />
        )}
        <RenameButton place={place} label={`Rename ${name}`} blocked={blocked} onDone={onChange} />
        <DeleteButton place={place} label={`Delete ${name}`} blocked={blocked} onDone={onChange} />
      </td>
    </tr>
  );
}
