import { Ban, CopyPlus, RotateCw, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { discardDrafts } from "../agent/drafts";
import { taskOf } from "../api/client";
import type { AgentTask } from "../api/resources";
import { go } from "../state/route";
import { Button } from "../ui/button";
import { IconButton } from "../ui/controls";
import { openDialog } from "../ui/dialog";
import { cancelTask } from "./changes";
import { newTask } from "./create";
import type { Family } from "./family";
import { promptForCopy } from "./follow-up";
import { confirmRetry } from "./retry";
import { createRight, taskRight } from "./rights";
import { cancelObstacle, hasPendingRetry, hasVerdict, isUnderWay } from "./state";
import { UnsentWork } from "./unsent-work";

export function TaskActions({ family }: { family: Family }): JSX.Element {
  const { task } = family;
  const { namespace, deletionTimestamp } = task.metadata;
  const deleting = deletionTimestamp && "The task is being deleted.";
  const hasEnded = hasVerdict(task);

  // Retry and Cancel are one button, so that it keeps the focus when the one leads to the other.
  return (
    <div class="row task-actions">
      <Button
        right={taskRight("patch", task)}
        blocked={deleting ?? (hasEnded ? undefined : cancelObstacle(task))}
        onClick={() => (hasEnded ? confirmRetry(family) : confirmCancel(task))}
      >
        {hasEnded ? <RotateCw /> : <Ban />}
        {hasEnded ? "Retry" : "Cancel task"}
      </Button>
      <IconButton
        icon={CopyPlus}
        label="New task like this"
        right={createRight(namespace)}
        onClick={() =>
          newTask({
            namespace,
            draftKey: `task/${task.metadata.uid}/copy`,
            initial: { ...task.spec, prompt: promptForCopy(task) },
          })
        }
      />
      <IconButton
        icon={Trash2}
        label="Delete task"
        right={taskRight("delete", task)}
        blocked={deleting}
        onClick={() => confirmDelete(family)}
      />
    </div>
  );
}

function confirmCancel(task: AgentTask) {
  openDialog({
    title: `Stop the task ${task.metadata.name}?`,
    action: "Stop the task",
    dismiss: "Keep running",
    danger: true,
    right: taskRight("patch", task),
    body: (
      <>
        <p>
          {isUnderWay(task)
            ? "The run is stopped and delivers nothing. Its files and records stay, and you can retry it."
            : "It leaves the queue. You can retry it later."}
        </p>
        {hasPendingRetry(task) && (
          <p>The retry that waits is dropped too. Its prompt stays in the task, and Retry sends it.</p>
        )}
      </>
    ),
    submit: () => cancelTask(task),
  });
}

function confirmDelete({ task, session }: Family) {
  const { workspace, branch, pullRequest, delivery } = task.status ?? {};

  openDialog({
    title: `Delete ${task.metadata.name}?`,
    action: "Delete",
    danger: true,
    right: taskRight("delete", task),
    body: (
      <>
        {isUnderWay(task) && (
          <p>The run that is under way is ended.{delivery && " Its push has been granted, and may still arrive."}</p>
        )}
        <p>
          This deletes the task and its prompt{!workspace && hasVerdict(task) && "."}
          {!workspace && !hasVerdict(task) && ", and its workspace if it has started by then."}
          {workspace &&
            ", its workspace with the volume, and all its records: the conversation, diffs, verify logs, terminal output and recordings, in the archive too."}
        </p>
        {branch && (
          <p>{pullRequest ? `The branch ${branch} and its pull request stay.` : `The branch ${branch} stays.`}</p>
        )}
        {workspace && !branch && <p>Nothing has been pushed, so its changes are lost.</p>}
        {branch && task.status?.phase !== "Succeeded" && <p>Changes since the last push are lost.</p>}
        <UnsentWork session={session} />
      </>
    ),
    async submit() {
      await taskOf(task).delete();
      discardDrafts(session);
      go({ page: "tasks" });
    },
  });
}
