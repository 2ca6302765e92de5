import { ApiError } from "@ptyard/sdk/web";

/** Whether a link was refused because the cluster has no previews. A workspace that has gone is a 404 too. */
export function isPreviewsOff(error: unknown): boolean {
  return error instanceof ApiError && error.reason === "NotConfigured";
}
