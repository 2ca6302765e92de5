import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";

type Direction = "toServer" | "toClient";

/** A TCP proxy on loopback, whose connections a test can cut. */
export class Relay {
  /** How many connections it has accepted. */
  connections = 0;
  private readonly sockets = new Set<Socket>();
  private readonly dropped = new Set<Direction>();

  static async open(host: string, port: number): Promise<Relay> {
    const server = createServer({ noDelay: true });
    await once(server.listen(0, "127.0.0.1"), "listening");
    return new Relay(server, host, port);
  }

  private constructor(
    private readonly server: Server,
    host: string,
    port: number,
  ) {
    server.on("connection", (near) => {
      const far = connect({ host, port, noDelay: true });
      this.connections += 1;
      this.forward(near, far, "toServer");
      this.forward(far, near, "toClient");
    });
  }

  get url(): string {
    return `https://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Loses what is sent that way, until the next cut. */
  drop(direction: Direction): void {
    this.dropped.add(direction);
  }

  /** Breaks the connections that are open. New ones work. */
  cut(): void {
    for (const socket of this.sockets) socket.destroy();
    this.dropped.clear();
  }

  close(): void {
    this.cut();
    this.server.close();
  }

  private forward(from: Socket, to: Socket, direction: Direction): void {
    this.sockets.add(from);
    from.on("data", (bytes) => {
      if (!this.dropped.has(direction)) to.write(bytes);
    });
    from.on("error", () => to.destroy());
    from.on("close", () => {
      this.sockets.delete(from);
      to.end();
    });
  }
}
