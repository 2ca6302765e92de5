import { ApiError } from "@ptyard/sdk/web";

/** Whether the server refused a call with one of these HTTP statuses. */
export function hasCode(error: unknown, ...codes: number[]): boolean {
  return error instanceof ApiError && codes.includes(error.code);
}
