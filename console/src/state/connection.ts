import { Cell } from "./cell";

/** `down`: the page's server does not answer. `unreachable`: it does, but cannot reach the cluster. */
export type Connection = "connecting" | "live" | "unreachable" | "down";

export const connection = new Cell<Connection>("connecting");

/** Why the cluster is unreachable. */
export const outageCause = new Cell<string | undefined>(undefined);

export function isCutOff(state: Connection): boolean {
  return state === "unreachable" || state === "down";
}
