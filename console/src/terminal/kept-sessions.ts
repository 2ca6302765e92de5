// The terminals that have been shown. A snapshot has far less scrollback than they do, so they outlive their tabs.

import { type Identified, shellOf } from "../api/client";
import { signedOut } from "../api/token";
import { limits } from "./limits";
import { TerminalSession } from "./terminal-session";

/** By the Shell's UID, and the one that was shown last comes last. */
const kept = new Map<string, TerminalSession>();

signedOut.subscribe((isSignedOut) => {
  if (!isSignedOut) return;
  for (const uid of kept.keys()) forget(uid);
});

function forget(uid: string) {
  kept.get(uid)?.dispose();
  kept.delete(uid);
}

export function openSession(shell: Identified, sessionId: string, parent: HTMLElement): TerminalSession {
  const { uid } = shell.metadata;
  if (kept.get(uid)?.sessionId !== sessionId) forget(uid);

  const session = kept.get(uid) ?? new TerminalSession(shellOf(shell), sessionId, parent);
  kept.delete(uid);
  kept.set(uid, session);

  for (const oldest of [...kept.keys()].slice(0, -limits.keptTerminals)) forget(oldest);
  return session;
}
