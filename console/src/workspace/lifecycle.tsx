// Stopping, starting and deleting a workspace.

import { Moon, Pause, Play, RotateCw, Trash2 } from "lucide-preact";
import { patchSpec, remove, restart, wake } from "../api/changes";
import type { Workspace } from "../api/resources";
import { go } from "../state/route";
import { archiveDoubt } from "../status";
import { IconButton } from "../ui/controls";
import { openDialog } from "../ui/dialog";
import { Empty, Notice } from "../ui/states";
import { attempt } from "../ui/toasts";

function revival(workspace: Workspace) {
  switch (workspace.status?.phase) {
    case "Sleeping":
      return { state: "is asleep", verb: "Wake", act: () => wake(workspace) };
    case "Expired":
      return {
        state: workspace.status.filesDeleted ? "has expired, and its files are gone" : "has expired",
        verb: "Start again",
        act: () => restart("Workspace", workspace),
      };
    default:
      return {
        state: "is suspended",
        verb: "Resume",
        act: () => patchSpec("Workspace", workspace, { suspend: false }),
      };
  }
}

/** Stands in for whatever needs a pod, so that looking at a workspace never wakes it. */
export function Resting({ workspace }: { workspace: Workspace }) {
  const { state, verb, act } = revival(workspace);
  return (
    <div class="pane">
      <Empty icon={Moon} title={`${workspace.metadata.name} ${state}`}>
        <p>It has no pod, and this page needs one.</p>
        <button class="primary" onClick={() => attempt(act())}>
          <Play /> {verb}
        </button>
      </Empty>
    </div>
  );
}

/** Goes above whatever is shown from the archive. */
export function ArchiveBanner({ workspace }: { workspace: Workspace }) {
  const { state, verb, act } = revival(workspace);
  const doubt = archiveDoubt(workspace);
  return (
    <section class="panel archive-banner">
      <div class="bar">
        <Moon />
        <h2 class="clip">{`${workspace.metadata.name} ${state}`}</h2>
        <span class="hint grow clip">This is the archive's copy.</span>
        <button class="primary" onClick={() => attempt(act())}>
          <Play /> {verb}
        </button>
      </div>
      {doubt && <Notice tone="attention">It may be behind: {doubt}</Notice>}
    </section>
  );
}

export function Actions({ workspace }: { workspace: Workspace }) {
  const { name } = workspace.metadata;
  const files = workspace.status?.volumeClaim
    ? "Its files stay on the volume."
    : "It has no volume, so its files are lost.";
  const confirm = (action: string, consequence: string, submit: () => Promise<unknown>) => () =>
    openDialog({
      title: `${action} ${name}?`,
      body: <p>This ends its terminals and agent turns. {consequence}</p>,
      action,
      danger: true,
      submit,
    });
  const volume = workspace.status?.volumeClaim ? "Its volume is kept unless storage.whenDeleted says Delete." : files;

  return (
    <div class="row actions">
      {workspace.status?.phase !== "Suspended" && (
        <>
          <IconButton
            icon={Pause}
            label="Suspend workspace"
            onClick={confirm("Suspend", files, () => patchSpec("Workspace", workspace, { suspend: true }))}
          />
          <IconButton
            icon={RotateCw}
            label="Restart workspace"
            onClick={confirm("Restart", files, () => restart("Workspace", workspace))}
          />
        </>
      )}
      <IconButton
        icon={Trash2}
        label="Delete workspace"
        onClick={confirm("Delete", volume, () => remove("Workspace", workspace).then(() => go({ page: "workspaces" })))}
      />
    </div>
  );
}
