import { backoff } from "../api/backoff";
import { getJson, openSocket } from "../api/http";
import { Cell } from "./cell";
import { applyFrames, EMPTY, type LiveFrame } from "./inventory";

export interface Config {
  namespace: string;
  allNamespaces: boolean;
  version?: string;
  user?: { name: string; id: string };
}

export const config = new Cell<Config | undefined>(undefined);
export const inventory = new Cell(EMPTY);
export const connection = new Cell<"connecting" | "live" | "down">("connecting");

/** Keeps the cells above current for as long as the page is open. */
export async function followCluster() {
  for (let failures = 0; ; failures++) {
    try {
      // A browser hides why a socket was refused, so this call is also what notices a wrong token.
      config.set(await getJson<Config>("/config"));
      const socket = openSocket("/live");
      socket.onmessage = ({ data }: MessageEvent<string>) => {
        failures = 0;
        connection.set("live");
        inventory.set(applyFrames(inventory.value, [JSON.parse(data) as LiveFrame]));
      };
      await new Promise((closed) => (socket.onclose = closed));
    } catch {
      // `ptyard ui` has stopped or refuses the token. The page shows either.
    }
    connection.set("down");
    await backoff(failures);
  }
}
