import { createParser } from "eventsource-parser";
import { parseJson } from "./transport.js";

/** The server sends a comment every 20 seconds, so a longer silence is a dead connection. */
export const EVENT_SILENCE_MS = 70_000;

/** The data of each server-sent event, as JSON. */
export async function* readEvents<T>(body: AsyncIterable<Uint8Array>): AsyncGenerator<T, void> {
  const decoder = new TextDecoder();
  const complete: string[] = [];
  const parser = createParser({ onEvent: (event) => complete.push(event.data) });

  for await (const chunk of body) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    for (const data of complete.splice(0)) yield parseJson<T>(data);
  }
}
