// What shows while a workspace is asleep, suspended or expired. Looking at it never wakes it.

import { Moon, Play } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { workspaceOf } from "../api/client";
import type { Workspace } from "../api/resources";
import { anyOf } from "../state/right";
import { useRight } from "../state/rights";
import { archiveDoubt, isArchived } from "../status";
import { Button } from "../ui/button";
import { Empty, Notice } from "../ui/states";
import { attempt } from "../ui/toasts";
import { toCall, toChange } from "./rights";

function headline({ metadata, status }: Workspace): string {
  switch (status?.phase) {
    case "Sleeping":
      return `${metadata.name} is asleep`;
    case "Expired":
      return `${metadata.name} has expired${status.filesDeleted ? ", and its files are gone" : ""}`;
    default:
      return `${metadata.name} is suspended`;
  }
}

function revival(workspace: Workspace): { verb: string; perform: () => Promise<unknown> } {
  const handle = workspaceOf(workspace);

  switch (workspace.status?.phase) {
    case "Sleeping":
      return { verb: "Wake", perform: () => handle.wake() };
    case "Expired":
      return { verb: "Start again", perform: () => handle.restart() };
    default:
      return { verb: "Resume", perform: () => handle.update({ suspend: false }) };
  }
}

function ReviveButton({ workspace }: { workspace: Workspace }) {
  const [busy, setBusy] = useState(false);
  const { verb, perform } = revival(workspace);

  // Any use wakes a workspace, so whoever may read its files needs no right to change it.
  const mayChange = useRight(toChange(workspace));
  const mayUse = useRight(toCall(workspace, "proxy"));
  const verdict = workspace.status?.phase === "Sleeping" ? anyOf([mayChange, mayUse]) : mayChange;

  function revive() {
    setBusy(true);
    const done = perform().finally(() => setBusy(false));
    attempt(done, `Could not start ${workspace.metadata.name}`);
  }

  return (
    <Button class="primary" verdict={verdict} busy={busy} onClick={revive}>
      <Play /> {verb}
    </Button>
  );
}

/** Stands in for whatever needs a pod. */
export function Resting({ workspace }: { workspace: Workspace }): JSX.Element {
  return (
    <Empty icon={Moon} title={headline(workspace)}>
      <p>It has no pod, and this page needs one.</p>
      <ReviveButton workspace={workspace} />
    </Empty>
  );
}

/** Goes above whatever can be shown with no pod. */
export function RestingBanner({
  workspace,
  readsArchive,
}: {
  workspace: Workspace;
  readsArchive: boolean;
}): JSX.Element {
  const isCopy = readsArchive && isArchived(workspace);
  const doubt = isCopy && archiveDoubt(workspace);

  return (
    <section class="panel page-banner resting-banner">
      <div class="bar">
        <Moon />
        <div class="grow">
          <h2>{headline(workspace)}</h2>
          {isCopy && <p class="hint">This is the archive's copy.</p>}
        </div>
        <ReviveButton workspace={workspace} />
      </div>
      {doubt && <Notice tone="attention">It may be behind: {doubt}</Notice>}
    </section>
  );
}
