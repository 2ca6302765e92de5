import { Lock } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { workspaceOf } from "../api/client";
import type { Workspace } from "../api/resources";
import { useHandle } from "../api/use-handle";
import { useRight } from "../state/rights";
import type { WorkspaceRoute } from "../state/route";
import { useLoad } from "../state/use-load";
import "../styles/files.css";
import { Empty, Failure, Loading } from "../ui/states";
import { PathBar } from "./bars";
import { Directory } from "./directory";
import { readEdit } from "./edits";
import { FileView } from "./file-view";
import { type Place, rightsTo } from "./place";
import { isFolder } from "./remote";
import { UploadButton } from "./upload-button";

interface Props {
  route: WorkspaceRoute;
  workspace: Workspace;
  /** Given while the workspace has no pod. It stands in for all but unsaved edits, and nothing is called. */
  placeholder?: ComponentChildren;
}

type Kind = "file" | "folder";

export function FilePane({ route, workspace: resource, placeholder }: Props): VNode {
  const workspace = useHandle(workspaceOf, resource);
  const place = { route, resource, workspace, path: route.path ?? "" };

  // The link that led here is gone, and the keyboard should go on from the top of the pane.
  const pane = useRef<HTMLElement>(null);
  useEffect(() => {
    if (document.activeElement === document.body) pane.current?.focus({ preventScroll: true });
  }, [place.path]);

  return (
    <section ref={pane} class="pane file-pane" aria-label="Files" tabIndex={-1}>
      <Path key={`${resource.metadata.uid} ${place.path}`} place={place} placeholder={placeholder} />
    </section>
  );
}

function Path({ place, placeholder }: { place: Place; placeholder?: ComponentChildren }) {
  const mayRead = useRight(rightsTo("read", place));
  const [kind, setKind] = useState(() => knownKind(place));

  if (mayRead.allowed === undefined) return <Loading />;
  const standIn = mayRead.allowed ? placeholder : <Forbidden reason={mayRead.reason} />;

  if (kind === "file") return <FileView place={place} standIn={standIn} />;
  if (kind === "folder" && !standIn) return <Directory key={place.route.after} place={place} />;
  return (
    <>
      <PathBar place={place}>{!mayRead.allowed && <UploadButton place={place} verdict={mayRead} />}</PathBar>
      {standIn || <Probe place={place} onKnown={setKind} />}
    </>
  );
}

function knownKind(place: Place): Kind | undefined {
  if (place.path === "") return "folder";
  return readEdit(place) ? "file" : undefined;
}

function Probe({ place, onKnown }: { place: Place; onKnown: (kind: Kind) => void }) {
  const { workspace, path } = place;
  const { value, error, reload } = useLoad(
    useCallback((signal) => isFolder(workspace.files, path, signal), [workspace, path]),
  );
  useEffect(() => {
    if (value !== undefined) onKnown(value ? "folder" : "file");
  }, [value, onKnown]);

  return error ? <Failure title="Cannot open this path" message={error} retry={reload} /> : <Loading />;
}

function Forbidden({ reason }: { reason?: string }) {
  return (
    <Empty icon={Lock} title="You may not read this workspace's files">
      <p>{reason}</p>
    </Empty>
  );
}
