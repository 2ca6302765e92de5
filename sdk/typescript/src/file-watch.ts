import { TransportError } from "./errors.js";
import { readEvents } from "./events.js";
import type { FileEvent } from "./generated/wire.js";
import type { Response } from "./transport.js";

/** The changes in a directory. It is not resumed: a broken connection throws, and then you must watch and list again. */
export class FileWatch implements AsyncIterable<FileEvent>, Disposable {
  private isClosed = false;

  /** Resolves once every change is being reported. @internal */
  static async open(response: Response): Promise<FileWatch> {
    const events = readEvents<FileEvent>(response);
    const first = await events.next();
    if (first.value?.type !== "ready") {
      response.close();
      throw new TransportError("the watch ended before it was ready");
    }
    return new FileWatch(response, events);
  }

  private constructor(
    private readonly response: Response,
    private readonly events: AsyncIterable<FileEvent>,
  ) {}

  /** It finishes after the event `ended`, or at `close`. Leaving the loop closes the watch. */
  async *[Symbol.asyncIterator](): AsyncGenerator<FileEvent, void> {
    try {
      for await (const event of this.events) {
        yield event;
        if (event.type === "ended") return;
      }
      throw new TransportError("the watch broke off");
    } catch (error) {
      if (!this.isClosed) throw error;
    } finally {
      this.close();
    }
  }

  close(): void {
    this.isClosed = true;
    this.response.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
