// Changes to a task that depend on its state. Each is decided on the latest version, and written only to that version.

import type { AgentTaskSpec, Task } from "@ptyard/sdk/web";
import { taskOf } from "../api/client";
import { hasCode, isRefusal } from "../api/errors";
import type { AgentTask } from "../api/resources";
import { readDraft, writeDraft } from "../state/drafts";
import { inventory } from "../state/live";
import { familyOf } from "./family";
import { hasArrived, isInDoubt, joinComments, markerOf, planFollowUp } from "./follow-up";
import { limits } from "./limits";
import { cancelObstacle, hasVerdict } from "./state";

export interface Retry {
  prompt?: string;
  fresh: boolean;
  budget?: AgentTaskSpec["budget"];
}

async function changeLatest(task: AgentTask, write: (handle: Task, latest: AgentTask) => Promise<unknown>) {
  const handle = taskOf(task);

  for (let conflicts = 0; ; conflicts++) {
    try {
      await write(handle, await handle.refresh());
      return;
    } catch (error) {
      if (!hasCode(error, 409) || conflicts >= limits.writeConflicts) throw error;
    }
  }
}

export function retryTask(task: AgentTask, retry: Retry): Promise<void> {
  return changeLatest(task, (handle, latest) => {
    if (!hasVerdict(latest) || latest.status?.run !== task.status?.run) {
      throw new Error("Someone has retried this task meanwhile. Nothing was changed.");
    }
    return handle.retry({ ...retry, resourceVersion: latest.metadata.resourceVersion });
  });
}

export function cancelTask(task: AgentTask): Promise<void> {
  return changeLatest(task, (handle, latest) => {
    const obstacle = cancelObstacle(latest);
    if (obstacle) throw new Error(obstacle);

    return handle.update({ cancel: true }, { resourceVersion: latest.metadata.resourceVersion });
  });
}

/** Sending again with the same `id` after a lost answer runs the comments once, even after a reload. */
export async function sendComments(task: AgentTask, comments: string, id: string): Promise<void> {
  const unconfirmed = `task/${task.metadata.uid}/unconfirmed`;
  const doubted = readDraft(unconfirmed);

  await changeLatest(task, async (handle, latest) => {
    if (hasArrived(latest, comments, isInDoubt(latest, id, doubted))) return;

    const plan = planFollowUp(latest, familyOf(latest, inventory.value).workspace);
    if (plan.blocked !== undefined) throw new Error(plan.blocked);

    writeDraft(unconfirmed, markerOf(latest, id));
    try {
      await handle.retry({
        prompt: joinComments(plan.preamble, comments),
        resourceVersion: latest.metadata.resourceVersion,
      });
    } catch (error) {
      // A refusal adds no doubt, and settles none about an earlier send.
      if (isRefusal(error)) writeDraft(unconfirmed, doubted);
      throw error;
    }
  });
  writeDraft(unconfirmed, "");
}
