// What the page knows of the cluster, and the loop that keeps it current.

import { backoff } from "../api/backoff";
import { getConfig, openLive } from "../api/server";
import { signedOut } from "../api/token";
import { admit } from "./account";
import { Cell } from "./cell";
import { connection, outageCause, type Connection } from "./connection";
import { withDeadline } from "./deadline";
import { applyFrames, EMPTY, type LiveFrame } from "./inventory";
import { followSocket } from "./live-socket";
import { notePhaseChanges } from "./phase-changes";
import { recheckRights } from "./rights";
import { go, parseRoute, sectionOf, type Route } from "./route";
import { applyChoice, choiceOf, maySwitch, namespaceOutside, type Config } from "./scope";

export { connection, outageCause, type Config, type Connection };

/** The settings as the server gave them. */
export const serverConfig = new Cell<Config | undefined>(undefined);
/** The same, with the namespace that the person has chosen. */
export const config = new Cell<Config | undefined>(undefined);

export const inventory = new Cell(EMPTY);

/** Ends the present connection to `/live`, so that the next follows another scope. */
let subscription = new AbortController();

const choiceKey = (server: Config) => `ptyard.namespace.${server.user?.id ?? ""}`;

/** A tab keeps its own choice over a reload, and a new tab starts with the latest. */
function rememberedChoice(server: Config): string | undefined {
  return sessionStorage.getItem(choiceKey(server)) ?? localStorage.getItem(choiceKey(server)) ?? undefined;
}

function remember(server: Config, choice: string) {
  try {
    sessionStorage.setItem(choiceKey(server), choice);
    localStorage.setItem(choiceKey(server), choice);
  } catch {
    // The storage is full. The choice still holds until the page is left.
  }
}

function setScope(server: Config, choice: string) {
  const next = applyChoice(server, choice);
  remember(server, choiceOf(next));
  if (config.value && choiceOf(config.value) === choiceOf(next)) return;

  subscription.abort();
  inventory.set(EMPTY);
  config.set(next);
}

/** Shows a namespace, or `ALL`. An object that is then out of scope gives way to its list. */
export function switchNamespace(choice: string): void {
  const server = serverConfig.value;
  if (!server) return;

  const route = parseRoute(location.hash);
  if (namespaceOutside(applyChoice(server, choice), route)) go({ page: sectionOf(route) });
  setScope(server, choice);
}

/** Follows a link to an object in another namespace. */
export function bringIntoScope(route: Route): void {
  const server = serverConfig.value;
  if (!server || !config.value || !maySwitch(server)) return;

  const namespace = namespaceOutside(config.value, route);
  if (namespace) setScope(server, namespace);
}

function adopt(server: Config) {
  if (JSON.stringify(server) === JSON.stringify(serverConfig.value)) return;

  serverConfig.set(server);
  config.set(applyChoice(server, rememberedChoice(server)));
  bringIntoScope(parseRoute(location.hash));
}

function onFrames(frames: LiveFrame[]) {
  const before = inventory.value;
  const after = applyFrames(before, frames);
  notePhaseChanges(before.AgentSession, after.AgentSession, Date.now());
  inventory.set(after);

  // A kind is listed again after a cut, and when a share changes.
  const relisted = frames.some((frame) => frame.type === "reset" && before[frame.kind]?.objects);
  if (relisted) recheckRights();
}

/** Keeps the cells above current for as long as the page is open. */
export async function followCluster(): Promise<never> {
  let failures = 0;

  function onReachable(reachable: boolean, message?: string) {
    failures = 0;
    outageCause.set(message);
    connection.set(reachable ? "live" : "unreachable");
  }

  // A socket can outlive the session's cookie, and only a new round notices the next sign-in.
  signedOut.subscribe((isSignedOut) => {
    if (isSignedOut) subscription.abort();
  });

  for (;;) {
    try {
      // A browser hides why a socket was refused, so this call is also what notices a wrong token or an ended session.
      const server: Config = await withDeadline(getConfig);
      if (admit(server.user?.id)) {
        adopt(server);

        subscription = new AbortController();
        const { signal } = subscription;
        const { namespace, allNamespaces } = config.value ?? server;
        const socket = openLive(allNamespaces ? { allNamespaces } : { namespace });
        await followSocket(socket, { expectsHeartbeats: server.version !== undefined, signal, onFrames, onReachable });
        if (signal.aborted) continue;
      }
    } catch {
      // The server has stopped, or refuses the token or the session. The page shows each of these.
    }

    connection.set("down");
    await backoff(failures++);
  }
}
