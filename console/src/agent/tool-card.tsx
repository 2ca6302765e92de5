import { Check, ChevronRight, Square, X } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { DiffStat } from "../review/diff-stat";
import "../styles/tool-card.css";
import { Spinner } from "../ui/states";
import { subject, type Call } from "./acp";
import { ActionButton } from "./action-button";
import type { Command } from "./command-log";
import type { Controls } from "./controls";
import type { Answer, Tool } from "./items";
import { toolKind } from "./kinds";
import { outcomeOf, type Outcome } from "./outcome";
import { RequestFooter } from "./request";
import { ToolBody } from "./tool-body";
import type { Offer } from "./use-approvals";

const FITS_HEADING = /^.{0,60}$/;

interface Props {
  tool: Tool;
  command?: Command;
  /** Present if one of this call's requests is the one to answer now. */
  offer?: Offer;
  controls: Controls;
}

export function ToolCard({ tool, command, offer, controls }: Props): VNode {
  const [chosen, setChosen] = useState<boolean>();
  const outcome = outcomeOf(tool, command, controls.isLive);
  const ask = controls.isLive ? (tool.asks.find(({ id }) => id === offer?.id) ?? tool.asks[0]) : undefined;

  // It is the same element before and after the answer, so that it can take the focus from the buttons.
  if (ask) {
    const showsCommand = ask.call.command !== "";
    return (
      <article class="tool asking" aria-label="Request for permission" tabIndex={-1}>
        <div class="tool-heading">
          <Heading call={ask.call} omitsCommand={showsCommand} />
        </div>
        <ToolBody call={ask.call} showsCommand={showsCommand} isAsking />
        <RequestFooter key={ask.id} ask={ask} offer={offer} verdict={controls.verdict} />
      </article>
    );
  }

  const { call } = tool;
  const answer = tool.answers.at(-1);
  const isWorthReading = call.edits.length > 0 || call.kind === "execute" || outcome.state === "failed";
  const isOpen = chosen ?? (isWorthReading && answer?.outcome !== "denied");
  const showsCommand = isOpen && !FITS_HEADING.test(call.command);
  const remarks = [answer && describe(answer), command?.end?.by && `Interrupted by ${command.end.by}`].filter(Boolean);
  const running = command?.end ? undefined : command;

  return (
    <article class={`tool ${outcome.state}`} aria-label={`${toolKind(call.kind).verb} ${subject(call)}`} tabIndex={-1}>
      <button class="tool-heading" aria-expanded={isOpen} onClick={() => setChosen(!isOpen)}>
        <Heading call={call} omitsCommand={showsCommand} />
        <Status outcome={outcome} />
        <ChevronRight class="chevron" />
      </button>
      {isOpen && <ToolBody call={call} command={command} showsCommand={showsCommand} isAsking={false} />}
      {(remarks.length > 0 || running) && (
        <footer class="hint">
          <bdi class="grow">{remarks.join(" · ")}</bdi>
          {running && (
            <ActionButton
              verdict={controls.verdict}
              title="End this command. The turn goes on."
              action={() => controls.conversation.interrupt({ id: running.id })}
              failure="Could not interrupt the command"
            >
              <Square /> Interrupt
            </ActionButton>
          )}
        </footer>
      )}
    </article>
  );
}

function describe({ outcome, by }: Answer): string {
  if (outcome === "withdrawn") return "The request was withdrawn";
  return `${outcome === "approved" ? "Approved" : "Denied"} by ${by}`;
}

function Heading({ call, omitsCommand }: { call: Call; omitsCommand: boolean }): VNode {
  const { verb, icon: Icon } = toolKind(call.kind);
  const { edits } = call;
  const isCounted = edits.length > 0 && edits.every(({ scope }) => scope === "file" || scope === "passage");
  const total = (side: "added" | "removed") => edits.reduce((sum, edit) => sum + edit[side], 0);

  return (
    <>
      <Icon />
      <strong>{verb}</strong>
      {omitsCommand ? <span class="grow quiet">a command</span> : <bdi class="subject mono">{subject(call)}</bdi>}
      {isCounted && <DiffStat added={total("added")} removed={total("removed")} />}
    </>
  );
}

function Status({ outcome: { state, label } }: { outcome: Outcome }): VNode {
  if (state === "running" || state === "succeeded") {
    return (
      <span class="tool-status" role="img" aria-label={label} title={label}>
        {state === "running" ? <Spinner /> : <Check class="good" />}
      </span>
    );
  }

  return (
    <span class={`tool-status ${state === "failed" ? "bad" : "quiet"}`}>
      {state === "failed" && <X />}
      {label}
    </span>
  );
}
