import { Ban, Circle, CircleCheck, CircleDot, type LucideIcon } from "lucide-preact";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { count } from "../text";
import { Ago } from "../ui/controls";
import { Notice } from "../ui/states";
import type { Plan } from "./acp";
import { ActionButton } from "./action-button";
import type { Controls } from "./controls";
import type { Item, Prompt } from "./items";
import { Markdown } from "./markdown";
import type { Row } from "./rows";
import { ToolCard } from "./tool-card";
import type { Offer } from "./use-approvals";

const STOPS = new Map([
  ["cancelled", "The turn was cancelled."],
  ["error", "The turn failed."],
  ["timeout", "The turn took too long."],
  ["budget", "The budget is spent."],
  ["lost", "The turn was lost with its pod."],
  ["refusal", "The agent refused to go on."],
]);

interface StepMark {
  icon: LucideIcon;
  label: string;
  tone: string;
}

const PENDING: StepMark = { icon: Circle, label: "To do", tone: "quiet" };
const STEP_MARKS = new Map<string, StepMark>([
  ["completed", { icon: CircleCheck, label: "Done", tone: "good" }],
  ["in_progress", { icon: CircleDot, label: "In progress", tone: "active" }],
  ["cancelled", { icon: Ban, label: "Dropped", tone: "quiet" }],
]);

type Props = Row & { offer?: Offer; controls: Controls };

/** One item of a transcript. While an answer streams in, only the item that changed is drawn again. */
export function Entry({ item, command, offer, controls }: Props): VNode | null {
  return useMemo(() => draw({ item, command, offer, controls }), [item, command, offer, controls]);
}

function draw({ item, command, offer, controls }: Props): VNode | null {
  switch (item.type) {
    case "prompt":
      return <PromptBubble prompt={item} controls={controls} />;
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
      return <PlanList plan={item} />;
    case "tool":
      return <ToolCard tool={item} command={command} offer={offer} controls={controls} />;
    case "notice":
      return <Notice tone="quiet">{item.text}</Notice>;
    case "gap":
      return <Notice tone="attention">{item.text}</Notice>;
    case "end":
      return ending(item);
  }
}

function ending({ reason, error, stderr }: Extract<Item, { type: "end" }>): VNode | null {
  if (reason === "end_turn") return null;

  return (
    <Notice tone={reason === "cancelled" ? "quiet" : "bad"}>
      {STOPS.get(reason) ?? `The agent stopped early: ${reason}.`} {error}
      {stderr && <pre>{stderr}</pre>}
    </Notice>
  );
}

function standing({ state, cause }: Prompt, isLive: boolean): string | undefined {
  switch (state) {
    case "started":
      return undefined;
    case "queued":
      return isLive ? "Queued" : "It had not started when this copy was made";
    case "neverRan":
      return `Never ran: ${cause || "it was cancelled in the queue"}`;
    case "unknown":
      return "The history does not show whether it ran";
  }
}

function PromptBubble({ prompt, controls }: { prompt: Prompt; controls: Controls }): VNode {
  const note = standing(prompt, controls.isLive);

  return (
    <article class={`prompt ${note ? "unstarted" : ""}`} tabIndex={-1}>
      <p class="verbatim">{prompt.text}</p>
      <footer class="hint">
        {note && <strong class={prompt.state === "queued" ? undefined : "attention"}>{note}</strong>}
        <span>
          <bdi>{prompt.by}</bdi> · <Ago time={prompt.sentMs} />
        </span>
        {prompt.state === "queued" && controls.isLive && (
          <ActionButton
            verdict={controls.verdict}
            title="Cancel only this prompt"
            action={() => controls.conversation.cancel({ id: prompt.turn })}
            failure="Could not cancel the prompt"
          >
            Cancel
          </ActionButton>
        )}
      </footer>
    </article>
  );
}

function PlanList({ plan }: { plan: Plan }): VNode {
  return (
    <ul class="plan" aria-label="Plan">
      {plan.steps.map(({ text, status }) => {
        const { icon: Icon, label, tone } = STEP_MARKS.get(status) ?? PENDING;
        return (
          <li>
            <Icon class={tone} role="img" aria-label={label} />
            {text}
          </li>
        );
      })}
      {plan.omitted > 0 && <li class="hint">Not shown: {count(plan.omitted, "more step")}.</li>}
    </ul>
  );
}
