// A TCP relay in front of the test cluster's API server, which a test can cut.

import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import type { Namespace } from "./cluster";

interface Kubeconfig {
  clusters: [{ cluster: { server: string; "tls-server-name"?: string } }];
}

export class Relay {
  private state: "open" | "frozen" | "resetting" = "open";
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer((client) => this.accept(client));

  private constructor(private readonly target: URL) {}

  /** Also writes a kubeconfig that reaches the cluster through the relay. */
  static async start(namespace: Namespace, kubeconfigFile: string): Promise<Relay> {
    const json = await namespace.kubectl("config", "view", "--minify", "--flatten", "-o", "json");
    const kubeconfig = JSON.parse(json) as Kubeconfig;
    const { cluster } = kubeconfig.clusters[0];

    const relay = new Relay(new URL(cluster.server));
    await once(relay.server.listen(0, "127.0.0.1"), "listening");

    cluster["tls-server-name"] ??= relay.target.hostname;
    cluster.server = `https://127.0.0.1:${(relay.server.address() as AddressInfo).port}`;
    await writeFile(kubeconfigFile, JSON.stringify(kubeconfig), { mode: 0o600 });
    return relay;
  }

  /** Connections stay open, and new ones are accepted, but no byte passes. */
  freeze(): void {
    this.state = "frozen";
    for (const socket of this.sockets) socket.unpipe().pause();
  }

  /** Resets every connection, and each new one. What a freeze held back is lost. */
  reset(): void {
    this.state = "resetting";
    for (const socket of this.sockets) socket.resetAndDestroy();
  }

  /** Lets new connections through. */
  restore(): void {
    this.state = "open";
  }

  stop(): void {
    this.reset();
    this.server.close();
  }

  private accept(client: Socket) {
    this.track(client);
    if (this.state === "resetting") client.resetAndDestroy();
    if (this.state !== "open") return;

    const upstream = connect(Number(this.target.port || 443), this.target.hostname);
    this.track(upstream);
    this.forward(client, upstream);
    this.forward(upstream, client);
  }

  private forward(from: Socket, to: Socket) {
    from.pipe(to);
    from.on("error", () => {
      if (this.state === "open") to.destroy();
    });
  }

  private track(socket: Socket) {
    this.sockets.add(socket);
    socket.setNoDelay();
    socket.on("close", () => this.sockets.delete(socket));
    socket.on("error", () => socket.destroy());
  }
}
