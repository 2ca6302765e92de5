import { ConflictError } from "@ptyard/sdk/web";
import { workspaceOf } from "../../api/client";
import type { Workspace } from "../../api/resources";
import type { Subject } from "../consequences";
import { mergePatch } from "../json";
import { limits } from "../limits";
import { review, type Edit } from "./edit";
import { effectsOf, type Effects } from "./effects";

const KEPT = "Nothing was saved, and your edit is kept.";

/**
 * Sends what the edit changes, unless that would now overwrite someone's change or lose more than was `accepted`.
 * Each write of the status gives the object a new version too, so a refused version alone is tried again.
 */
export async function saveEdit(subject: Subject, edit: Edit, accepted: Effects): Promise<Workspace> {
  const handle = workspaceOf(subject.workspace);

  for (let tries = 0; tries < limits.saveTries; tries++) {
    const workspace = await handle.refresh();
    const { next, conflicts } = review(workspace.spec, edit);
    if (conflicts.length > 0) {
      const labels = conflicts.map(({ label }) => `“${label}”`).join(" and ");
      throw new Error(`Someone else has just changed ${labels}. ${KEPT}`);
    }

    const { lost } = effectsOf({ ...subject, workspace }, next);
    if (lost.some((loss) => !accepted.lost.includes(loss))) {
      throw new Error(`The workspace has just changed, and so has what saving would lose. ${KEPT} Review it again.`);
    }

    try {
      const { resourceVersion } = workspace.metadata;
      return await handle.update(mergePatch(workspace.spec, next), { resourceVersion });
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
    }
  }
  throw new Error(`The workspace kept changing while it was being saved. ${KEPT}`);
}
