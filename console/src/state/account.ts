// Who the page belongs to. A page serves one person: when another signs in, or this one signs out, it loads again, so
// that nothing of theirs stays in memory.

import { signOut } from "../api/server";
import { signedOut } from "../api/token";
import { Cell } from "./cell";
import { withDeadline } from "./deadline";
import { deleteDrafts, openDrafts } from "./drafts";
import { forceReload } from "./leave-guard";

/** Whether the page is about to load again, and must show nothing more. */
export const leaving = new Cell(false);

/** The person's id, which is empty under `ptyard ui`. Absent until the server has said. */
let owner: string | undefined;

/** Tabs share the session's cookie, so each tells the others whose it now is: an id, or null for nobody's. */
const tabs = new BroadcastChannel("ptyard.account");

tabs.onmessage = ({ data }: MessageEvent<string | null>) => {
  if (owner !== undefined && data !== owner) leave();
};

function leave() {
  leaving.set(true);
  forceReload();
}

/** Takes note of whom the server answers for, and says whether the page may go on. */
export function admit(id = ""): boolean {
  if (owner === undefined) {
    owner = id;
    openDrafts(id);
    tabs.postMessage(id);
  }

  if (id !== owner) {
    if (!leaving.value) leave();
    return false;
  }

  signedOut.set(false);
  return true;
}

/** Rejects, and changes nothing, unless the server has ended the session. */
export async function endSession(options: { deleteDrafts: boolean }): Promise<void> {
  try {
    await withDeadline(signOut);
  } catch (error) {
    const hadEndedAlready = signedOut.value;
    if (!hadEndedAlready) throw error;
  }

  if (options.deleteDrafts) deleteDrafts();
  tabs.postMessage(null);
  leave();
}
