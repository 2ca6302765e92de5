import type { Readable } from "node:stream";
import type { WebSocket } from "ws";
import { type Socket, SUBPROTOCOL } from "../browser/attachment.js";
import { BaseShell, type LogOptions } from "../shell.js";
import { toReadable } from "./transport.js";

export class Shell extends BaseShell {
  /** Its output until the session ends: text, or with `raw` the terminal's own bytes. It does not resume. */
  async follow(options: LogOptions & { raw?: boolean } = {}): Promise<Readable> {
    const { sessionId, offset, raw } = options;
    const output = toReadable(await this.endpoint.getRecord("log", options, { sessionId, offset, raw, follow: true }));
    return raw ? output : output.setEncoding("utf8");
  }

  /** @internal */
  protected async openTerminal(route: string, query: Record<string, string>): Promise<Socket> {
    const socket = (await this.endpoint.openSocket(route, { query }, SUBPROTOCOL)) as WebSocket;
    socket.binaryType = "arraybuffer";
    // By then the attachment has added its listeners.
    setImmediate(() => socket.resume());
    return socket;
  }
}
