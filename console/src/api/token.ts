// The token is in localStorage and not in a cookie, because a cookie would go to every other port on loopback too.

import { Cell } from "../state/cell";

const KEY = "ptyard.token";

/** Whether the server has refused the token. */
export const lockedOut = new Cell(false);

/** Whether the hosted console's session has ended, or never began. */
export const signedOut = new Cell(false);

export const token = () => localStorage.getItem(KEY) ?? "";

/** Moves a token from the address bar into storage, and says whether there was one. */
export function adoptToken(): boolean {
  if (!location.hash.startsWith("#token=")) return false;
  const offered = /^#token=([0-9a-f]+)$/i.exec(location.hash)?.[1];
  if (offered) localStorage.setItem(KEY, offered);
  history.replaceState(null, "", "/");
  return true;
}
