// A volume can only grow. The API takes a smaller size all the same, and the claim then keeps its own.

import type { WorkspaceSpec } from "@ptyard/sdk/web";
import { condition, type Workspace } from "../../api/resources";
import type { Subject } from "../consequences";
import { storageOf, volumeOf, type Templates } from "../spec";
import type { Review } from "./edit";
import { DEFAULT_VOLUME_SIZE } from "./fields";
import { toNumber } from "./quantity";

/** Why the claim has not the size that the spec asks for, if the cluster has refused that. */
export function resizeRefusal(workspace: Workspace): string | undefined {
  const upToDate = condition(workspace, "UpToDate");
  return upToDate?.reason === "ResizeRefused" ? upToDate.message : undefined;
}

/** Absent if ptyard makes no claim for the spec, or if the size is left to a template that could not be read. */
function askedSize(spec: WorkspaceSpec, templates: Templates): string | undefined {
  const volume = volumeOf(spec, templates);
  if (!volume || volume.ephemeral || volume.existingClaim !== undefined) return undefined;

  const size = spec.storage?.size ?? storageOf(spec, templates)?.size;
  if (size !== undefined) return String(size);
  return spec.template === undefined || templates?.has(spec.template) ? DEFAULT_VOLUME_SIZE : undefined;
}

/** Adds an error if the edit asks for less than the volume has. `claimSize` is absent if the claim could not be read. */
export function refusingShrink(review: Review, { workspace, templates }: Subject, claimSize?: string): Review {
  const { volumeClaim, existingClaimUid } = workspace.status ?? {};
  if (!volumeClaim || existingClaimUid) return review;

  const before = askedSize(workspace.spec, templates);
  const after = askedSize(review.next, templates);
  // After a refusal the spec does not tell the claim's size, and going back must stay possible.
  const present = claimSize ?? (resizeRefusal(workspace) ? undefined : before);
  if (!after || !present || after === before) return review;

  const shrinks = toNumber(after) < toNumber(present);
  const error = `The volume has ${present} and cannot shrink to ${after}. Give ${present} or more.`;
  return shrinks ? { ...review, errors: { "storage.size": error, ...review.errors } } : review;
}
