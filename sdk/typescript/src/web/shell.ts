import { type Socket, SUBPROTOCOL } from "../browser/attachment.js";
import { ApiError, GoneError } from "../errors.js";
import { BaseShell, type LogOptions } from "../shell.js";
import { toStream } from "./transport.js";

/** The calls that explain a refusal would wait for a pod, which the next socket can do as well. */
const DIAGNOSIS_TIMEOUT_MS = 5000;

export class Shell extends BaseShell {
  /** Its output until the session ends: UTF-8 text, or with `raw` the terminal's own bytes. It does not resume. */
  async follow(options: LogOptions & { raw?: boolean } = {}): Promise<ReadableStream<Uint8Array>> {
    const { sessionId, offset, raw } = options;
    return toStream(await this.endpoint.getRecord("log", options, { sessionId, offset, raw, follow: true }));
  }

  /** @internal */
  protected async openTerminal(route: string, query: Record<string, string>): Promise<Socket> {
    try {
      return await this.endpoint.openSocket(route, { query }, SUBPROTOCOL);
    } catch (error) {
      throw (await this.findRefusal(route, query.sessionId)) ?? error;
    }
  }

  /** A browser hides why a socket was refused, so this asks routes that need the same rights and wake nothing. */
  private async findRefusal(route: string, sessionId: string | undefined): Promise<ApiError | undefined> {
    const signal = AbortSignal.timeout(DIAGNOSIS_TIMEOUT_MS);
    try {
      if (route === "attach") await this.endpoint.call("GET", "attach/ticket", { signal });
      const screen = await this.screen({ signal });

      if (sessionId !== undefined && (screen.archived || screen.sessionId !== sessionId)) {
        return new GoneError({ code: 410, reason: "Gone", message: `session ${sessionId} has ended` });
      }
    } catch (error) {
      if (error instanceof ApiError) return error;
    }
  }
}
