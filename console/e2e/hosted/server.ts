import { once } from "node:events";
import { createServer, type Server } from "node:https";
import { connect, type AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import { createServer as createTlsServer } from "node:tls";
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

/** Ends TLS on a free port, as an ingress controller does, and passes each connection on to port 80 of `target`. */
export async function endTls(
  address: string,
  certificate: Certificate,
  target: string,
): Promise<Omit<Listener, "server">> {
  const server = createTlsServer({ cert: certificate.cert, key: certificate.key }, (socket) => {
    pipeline(socket, connect(80, target), socket, () => socket.destroy());
  });
  await once(server.listen(0, address), "listening");

  const { port } = server.address() as AddressInfo;
  return { port, stop: () => server.close() };
}
