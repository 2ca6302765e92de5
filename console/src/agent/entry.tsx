import { Circle, CircleCheck, CircleDot } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { Ago } from "../ui/controls";
import { Notice } from "../ui/states";
import { Markdown } from "./markdown";
import { ToolCard } from "./tool-card";
import type { Item } from "./transcript";

const STOPS = new Map([
  ["cancelled", "The turn was cancelled."],
  ["error", "The turn failed."],
  ["timeout", "The turn took too long."],
  ["budget", "The budget is spent."],
  ["lost", "The turn was lost with its pod."],
  ["refusal", "The agent refused to go on."],
]);

/** One item of a transcript. While an answer streams in, only the item that changed is drawn again. */
export function Entry({ item, url }: { item: Item; url?: string }) {
  return useMemo(() => draw(item, url), [item, url]);
}

function draw(item: Item, url?: string) {
  switch (item.type) {
    case "prompt":
      return (
        <article class="prompt">
          <p class="verbatim">{item.text}</p>
          <footer class="hint">
            <bdi>{item.by}</bdi> · {item.queued ? "queued" : <Ago time={item.atMs} />}
          </footer>
        </article>
      );
    case "message":
      return (
        <article class="message">
          <Markdown text={item.text} />
        </article>
      );
    case "thought":
      return (
        <details class="thought">
          <summary>Thinking</summary>
          <p class="verbatim">{item.text}</p>
        </details>
      );
    case "plan":
      return (
        <ul class="plan" aria-label="Plan">
          {item.steps.map(({ text, status }) => (
            <li>
              {status === "completed" && <CircleCheck class="good" aria-label="Done" />}
              {status === "in_progress" && <CircleDot class="active" aria-label="In progress" />}
              {status !== "completed" && status !== "in_progress" && <Circle />}
              {text}
            </li>
          ))}
        </ul>
      );
    case "tool":
      return <ToolCard tool={item} url={url} />;
    case "notice":
      return <Notice tone="quiet">{item.text}</Notice>;
    case "stop":
      return (
        <Notice tone={item.reason === "cancelled" ? "quiet" : "bad"}>
          {STOPS.get(item.reason) ?? `The agent stopped early: ${item.reason}.`} {item.error}
          {item.stderr && <pre>{item.stderr}</pre>}
        </Notice>
      );
  }
}
