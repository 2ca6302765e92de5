// Which claims have outlived their workspace.

import type { Workspace } from "../api/resources";
import type { Claim } from "../api/server";

/** On each claim that ptyard made: the workspace's name, or nothing while the claim waits in a warm pool. */
export const WORKSPACE_LABEL = "ptyard.dev/workspace";

export interface RetainedVolume {
  claim: Claim;
  /** The name of the workspace that it was made for. */
  workspace: string;
  /** Whether a workspace has that name, and other storage. */
  isNameTaken: boolean;
}

function uses({ spec, status }: Workspace, claim: Claim): boolean {
  return status?.volumeClaim === claim.metadata.name || spec.storage?.existingClaim === claim.metadata.name;
}

/** One that has had no pod yet takes the claim with its first, unless it asks for other storage. */
function mayAdopt({ spec, status }: Workspace): boolean {
  const hasOtherStorage = spec.storage?.ephemeral || spec.storage?.existingClaim || status?.volumeClaim;
  return !hasOtherStorage && !status?.bootId;
}

export function retainedVolumes(claims: Claim[], workspaces: Workspace[]): RetainedVolume[] {
  const volumes: RetainedVolume[] = [];

  for (const claim of claims) {
    const { namespace, labels, ownerReferences } = claim.metadata;
    const workspace = labels?.[WORKSPACE_LABEL];
    // A claim that has an owner goes with it.
    if (!workspace || ownerReferences?.length) continue;

    const neighbours = workspaces.filter(({ metadata }) => metadata.namespace === namespace);
    const namesake = neighbours.find(({ metadata }) => metadata.name === workspace);
    if (neighbours.some((it) => uses(it, claim)) || (namesake && mayAdopt(namesake))) continue;

    volumes.push({ claim, workspace, isNameTaken: namesake !== undefined });
  }
  return volumes;
}
