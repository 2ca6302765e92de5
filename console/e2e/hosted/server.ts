import { once } from "node:events";
import { createServer, type Server } from "node:https";
import type { AddressInfo } from "node:net";
import type { Certificate } from "./certificates";

export interface Listener {
  server: Server;
  port: number;
  stop(): void;
}

/** Starts an HTTPS server on a free port. It answers once it has a `request` listener. */
export async function listen(address: string, certificate: Certificate): Promise<Listener> {
  const server = createServer({ cert: certificate.cert, key: certificate.key });
  await once(server.listen(0, address), "listening");

  const { port } = server.address() as AddressInfo;
  return { server, port, stop: () => server.close().closeAllConnections() };
}
