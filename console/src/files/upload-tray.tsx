import { ChevronDown, ChevronUp, CircleAlert, CircleCheck, CircleMinus, Clock, Upload, X } from "lucide-preact";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { useCell } from "../state/cell";
import { href, workspaceRoute } from "../state/route";
import "../styles/uploads.css";
import { bytes, harmless } from "../text";
import { IconButton } from "../ui/controls";
import { shown } from "./paths";
import { isOpen, isUnderWay, type Progress, type Upload as Item } from "./upload-queue";
import { uploads } from "./uploads";

const LOOKS = {
  failed: { icon: CircleAlert, tone: "bad", counted: "failed" },
  taken: { icon: CircleAlert, tone: "attention", counted: "to decide" },
  sending: { icon: Upload, tone: "active", counted: "sending" },
  waiting: { icon: Clock, tone: "quiet", counted: "waiting" },
  done: { icon: CircleCheck, tone: "good", counted: "uploaded" },
  skipped: { icon: CircleMinus, tone: "quiet", counted: "skipped" },
  cancelled: { icon: CircleMinus, tone: "quiet", counted: "cancelled" },
} satisfies Record<Progress["state"], unknown>;

export function UploadTray(): VNode | null {
  const all = useCell(uploads.all);
  const [isFolded, setFolded] = useState(false);
  const tray = useRef<HTMLElement>(null);
  if (all.length === 0) return null;

  const taken = all.filter(({ progress }) => progress.state === "taken");
  const open = all.filter(isOpen);
  // Failures go to the top only at the end, so that no Replace button moves under the pointer.
  const rows = open.length > 0 ? all : all.toSorted((a, b) => Number(hasFailed(b)) - Number(hasFailed(a)));

  // A button goes once it has done its job, and the focus must not go with it.
  function keepFocus({ target }: MouseEvent) {
    if ((target as Element).closest("button:not(.icon)")) tray.current?.focus({ preventScroll: true });
  }

  return (
    <section ref={tray} class="upload-tray" aria-label="Uploads" tabIndex={-1} onClick={keepFocus}>
      <header>
        <h2>Uploads</h2>
        <span class="upload-counts grow" role="status">
          {Object.entries(LOOKS).map(([state, { tone, counted }]) => {
            const number = all.filter(({ progress }) => progress.state === state).length;
            return number > 0 && <span key={state} class={tone}>{`${number} ${counted} `}</span>;
          })}
        </span>
        {taken.length > 1 && <button onClick={() => taken.forEach((it) => uploads.retry(it))}>Replace all</button>}
        {open.length > 1 && <button onClick={() => open.forEach((it) => uploads.cancel(it))}>Cancel all</button>}
        <IconButton
          icon={isFolded ? ChevronUp : ChevronDown}
          label={isFolded ? "Show uploads" : "Hide uploads"}
          onClick={() => setFolded(!isFolded)}
        />
        {open.length < all.length && (
          <IconButton icon={X} label="Clear finished uploads" onClick={() => uploads.clearFinished()} />
        )}
      </header>
      <ul hidden={isFolded}>
        {rows.map((upload) => (
          <Row key={upload.id} upload={upload} />
        ))}
      </ul>
    </section>
  );
}

function hasFailed({ progress }: Item): boolean {
  return progress.state === "failed";
}

function Row({ upload }: { upload: Item }) {
  const { file, destination, progress } = upload;
  const { icon: Icon, tone } = LOOKS[progress.state];
  const name = shown(file.name);
  const folder = workspaceRoute(destination.namespace, destination.workspace, {
    tab: "files",
    path: destination.folder,
  });

  const action = (label: string, act: () => void) => (
    <button key={label} aria-label={`${label} ${name}`} onClick={act}>
      {label}
    </button>
  );
  return (
    <li>
      <Icon class={tone} />
      <span class="row">
        <bdi class="clip">{name}</bdi>
        <a class="hint clip" href={href(folder)}>
          to {destination.workspace}
          {destination.folder && `/${shown(destination.folder)}`}
        </a>
      </span>
      <span class={`row upload-outcome ${progress.state === "failed" ? "bad" : "quiet"}`}>
        {progress.state === "sending" && (
          <progress aria-label={`Upload of ${name}`} max={file.size || 1} value={progress.sentBytes} />
        )}
        {describe(upload)}
      </span>
      <span class="row upload-choices">
        {isUnderWay(upload) && action("Cancel", () => uploads.cancel(upload))}
        {progress.state === "taken" && action("Replace", () => uploads.retry(upload))}
        {progress.state === "taken" && action("Skip", () => uploads.cancel(upload))}
        {(progress.state === "failed" || progress.state === "cancelled") &&
          action("Retry", () => uploads.retry(upload))}
      </span>
    </li>
  );
}

function describe({ file, progress, replaces }: Item): string {
  switch (progress.state) {
    case "waiting":
      return "Waiting";
    case "sending":
      return `${bytes(progress.sentBytes)} of ${bytes(file.size)}`;
    case "done":
      return `Uploaded, ${bytes(file.size)}`;
    case "taken":
      return replaces ? "The file of this name has changed again." : "The folder already has a file of this name.";
    case "skipped":
      return "Skipped";
    case "cancelled":
      return progress.mayHaveArrived ? "Cancelled. If it had all been sent, it may still arrive." : "Cancelled";
    case "failed":
      return `Failed: ${harmless(progress.cause)}`;
  }
}
