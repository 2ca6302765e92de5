import { ApiError } from "@ptyard/sdk/web";

/** Whether the server refused a call with one of these HTTP statuses. */
export function hasCode(error: unknown, ...codes: number[]): boolean {
  return error instanceof ApiError && codes.includes(error.code);
}

/** Whether a call surely had no effect: the server turned it down, or the page's own check threw a plain `Error`. */
export function isRefusal(error: unknown): boolean {
  if (error instanceof ApiError) return error.code < 500;
  return error instanceof Error && error.constructor === Error;
}
