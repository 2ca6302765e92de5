import { createParser } from "eventsource-parser";
import { AnswerTooLargeError } from "./errors.js";
import { parseJson, type Response } from "./transport.js";

/** The server sends a comment every 20 seconds, so a longer silence is a dead connection. */
export const EVENT_SILENCE_MS = 70_000;

/** The data of each server-sent event, as JSON. */
export async function* readEvents<T>({ body, maxBytes }: Response): AsyncGenerator<T, void> {
  const decoder = new TextDecoder();
  const complete: string[] = [];
  let isTooLarge = false;
  const parser = createParser({
    maxBufferSize: maxBytes,
    onEvent: (event) => complete.push(event.data),
    onError: (error) => (isTooLarge ||= error.type === "max-buffer-size-exceeded"),
  });

  for await (const chunk of body) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    for (const data of complete.splice(0)) yield parseJson<T>(data);
    if (isTooLarge) throw new AnswerTooLargeError(maxBytes ?? Infinity);
  }
}
