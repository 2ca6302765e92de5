import { Activity, CircleCheck, CircleX, Clock, Hand, type LucideIcon } from "lucide-preact";
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Inventory } from "../state/inventory";
import type { Tone } from "../status";
import { keepFocusInPage } from "../ui/focus";
import { CardList } from "./card-list";
import { isCancelled, type Column } from "./lanes";
import { LANES, type Lane } from "./state";

const HEADINGS: Record<Lane, { title: string; tone: Tone; icon: LucideIcon; none: string }> = {
  queued: { title: "Queued", tone: "quiet", icon: Clock, none: "The queue is empty" },
  running: { title: "Running", tone: "active", icon: Activity, none: "Nothing is running" },
  waiting: { title: "Waiting", tone: "attention", icon: Hand, none: "Nothing waits for you" },
  succeeded: { title: "Succeeded", tone: "good", icon: CircleCheck, none: "None has succeeded" },
  failed: { title: "Failed", tone: "bad", icon: CircleX, none: "None has failed" },
};

/** A narrow screen shows one column, and at first the most urgent that has a task. */
const URGENCY: Lane[] = ["waiting", "failed", "succeeded", "running", "queued"];

const number = (value: number) => value.toLocaleString("en");

interface Props {
  columns: Record<Lane, Column>;
  isFiltered: boolean;
  all: Inventory;
  showNamespace: boolean;
}

export function Columns({ columns, isFiltered, all, showNamespace }: Props): JSX.Element {
  const [chosen, setChosen] = useState<Lane>();
  const shown = chosen ?? URGENCY.find((lane) => columns[lane].entries.length > 0) ?? "queued";

  // When its last card leaves, a column takes the focus. That is read before the page changes, which drops it.
  const board = useRef<HTMLDivElement>(null);
  const focusedLane = document.activeElement?.closest<HTMLElement>(".task-lane");
  useLayoutEffect(() => {
    if (document.activeElement === document.body) focusedLane?.focus({ preventScroll: true });
  });

  // The columns themselves go with the last task.
  useLayoutEffect(() => {
    const element = board.current;
    return () => {
      if (element?.contains(document.activeElement)) keepFocusInPage();
    };
  }, []);

  return (
    <>
      <div class="task-lane-picker" role="group" aria-label="Column">
        {LANES.map((lane) => (
          <button key={lane} type="button" aria-pressed={lane === shown} onClick={() => setChosen(lane)}>
            <strong>{number(columns[lane].entries.filter((entry) => !isCancelled(entry)).length)}</strong>
            {HEADINGS[lane].title}
          </button>
        ))}
      </div>
      <div class="task-lanes" ref={board} onKeyDown={moveSideways}>
        {LANES.map((lane) => {
          const { entries, total } = columns[lane];
          return (
            <section
              key={lane}
              class="task-lane"
              tabIndex={-1}
              aria-label={HEADINGS[lane].title}
              data-shown={lane === shown}
              onFocusIn={() => setChosen(lane)}
            >
              <Heading lane={lane} column={columns[lane]} isFiltered={isFiltered} />
              {entries.length > 0 ? (
                <CardList entries={entries} all={all} showNamespace={showNamespace} />
              ) : (
                <p class="hint vacant">{total > 0 ? `The filter hides ${number(total)}` : HEADINGS[lane].none}</p>
              )}
            </section>
          );
        })}
      </div>
    </>
  );
}

/** Cancelled tasks share a column with failed ones, but someone chose that end, so they are counted apart. */
function Heading({ lane, column, isFiltered }: { lane: Lane; column: Column; isFiltered: boolean }) {
  const { title, tone, icon: Icon } = HEADINGS[lane];
  const matchingCancelled = column.entries.filter(isCancelled).length;
  const total = column.total - column.cancelled;
  const share = (matching: number, all: number) => (isFiltered ? `${number(matching)} of ${number(all)}` : number(all));

  return (
    <header class={total > 0 ? tone : "quiet"}>
      <h2>
        <Icon /> {title}
      </h2>
      <p>
        <strong>{share(column.entries.length - matchingCancelled, total)}</strong>
        {column.cancelled > 0 && <span class="hint"> + {share(matchingCancelled, column.cancelled)} cancelled</span>}
      </p>
    </header>
  );
}

function moveSideways(event: KeyboardEvent) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;

  const stops = [
    ...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>("a[tabindex='0'], .task-lane:focus"),
  ];
  const here = stops.indexOf(event.target as HTMLElement);
  stops[here + (event.key === "ArrowLeft" ? -1 : 1)]?.focus();
}
