import { condition, type AgentSession, type Workspace } from "../api/resources";
import { useCell } from "../state/cell";
import { findObject } from "../state/inventory";
import { inventory } from "../state/live";
import { isResting } from "../status";

/** What answers for a conversation. */
export interface Source {
  /** Whether a pod does. Otherwise the archive does, if there is one. */
  isLive: boolean;
  /** It changes when the history may have started over, or the archive's copy may have grown. */
  epoch: string;
}

/** It is absent if it is gone, or the person may not list it. */
export function useWorkspaceOf({ metadata, spec }: AgentSession): Workspace | undefined {
  return findObject(useCell(inventory).Workspace, metadata.namespace, spec.workspace);
}

export function sourceOf(session: AgentSession, workspace: Workspace | undefined): Source {
  if (!workspace) {
    const isLive = session.status?.phase !== "Suspended";
    return { isLive, epoch: String(isLive) };
  }

  const bootId = workspace.status?.bootId;
  if (bootId && !isResting(workspace)) return { isLive: true, epoch: bootId };
  return { isLive: false, epoch: `archive ${condition(workspace, "Archived")?.status}` };
}

/** Why a prompt cannot be sent now, if it cannot. */
export function promptObstacle(workspace: Workspace | undefined): string | undefined {
  const phase = workspace?.status?.phase;
  if (phase === "Suspended") return "The workspace is suspended. Resume it to send a prompt.";
  if (phase === "Expired") return "The workspace has expired, and takes no prompts.";
  return undefined;
}
