import { Activity, CirclePause, Lock, Radar, ShieldQuestion, TriangleAlert, type LucideIcon } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { limits } from "../limits";
import { useCell } from "../state/cell";
import { inventory, type Config } from "../state/live";
import { useNow } from "../state/now";
import { href } from "../state/route";
import type { Lane, Tone } from "../status";
import { count } from "../text";
import { Filter, Overflow } from "../ui/controls";
import { Empty, Failure, Loading } from "../ui/states";
import { AgentCard } from "./card";
import { sortIntoLanes, type LaneContent } from "./lanes";

interface Column {
  lane: Lane;
  title: string;
  tone: Tone;
  icon: LucideIcon;
  none: string;
}

const COLUMNS: Column[] = [
  { lane: "approval", title: "Needs approval", tone: "attention", icon: ShieldQuestion, none: "Nothing waits for you" },
  { lane: "stalled", title: "Stalled", tone: "bad", icon: TriangleAlert, none: "Nothing is stuck" },
  { lane: "working", title: "Working", tone: "active", icon: Activity, none: "No turn is running" },
  { lane: "idle", title: "Idle", tone: "quiet", icon: CirclePause, none: "No agent is idle" },
];

export function Fleet({ config }: { config: Config }): JSX.Element {
  const { AgentSession: agents, Workspace: workspaces } = useCell(inventory);
  const [filter, setFilter] = useState("");

  const totals = [];
  if (agents.objects) totals.push(count(agents.objects.length, "conversation"));
  if (workspaces.objects) totals.push(count(workspaces.objects.length, "workspace"));

  return (
    <>
      <header class="page-header">
        <div class="grow">
          <h1>Fleet</h1>
          <p class="hint">{totals.join(" · ")}</p>
        </div>
        <Filter value={filter} onChange={setFilter} />
      </header>
      <Lanes filter={filter} showNamespace={config.allNamespaces} />
    </>
  );
}

function Lanes({ filter, showNamespace }: { filter: string; showNamespace: boolean }) {
  const { objects, error, forbidden } = useCell(inventory).AgentSession;
  const now = useNow();

  if (forbidden) {
    return (
      <Empty icon={Lock} title="You may not list conversations here">
        <p>That needs the right to list agentsessions.</p>
      </Empty>
    );
  }
  if (!objects) return error ? <Failure title="The conversations cannot be listed" message={error} /> : <Loading />;

  if (objects.length === 0) {
    return (
      <Empty icon={Radar} title="No agents yet">
        <p>Once a workspace has a conversation, this page shows which agents work, wait for you or have stalled.</p>
        <a class="button primary" href={href({ page: "workspaces" })}>
          Go to workspaces
        </a>
      </Empty>
    );
  }

  const lanes = sortIntoLanes(objects, filter, now);
  return (
    <div class="page-body lanes">
      {COLUMNS.map((column) => (
        <LaneView key={column.lane} column={column} content={lanes[column.lane]} showNamespace={showNamespace} />
      ))}
    </div>
  );
}

function LaneView(props: { column: Column; content: LaneContent; showNamespace: boolean }) {
  const { title, tone, icon: Icon, none } = props.column;
  const { shown, hidden } = props.content;
  const total = shown.length + hidden;

  return (
    <section class="lane" aria-label={title}>
      <header class={total > 0 ? tone : "quiet"}>
        <h2>
          <Icon /> {title}
        </h2>
        <strong>{total.toLocaleString("en")}</strong>
      </header>
      {total === 0 && <p class="hint vacant">{none}</p>}
      {shown.slice(0, limits.rows).map((member) => (
        <AgentCard key={member.agent.metadata.uid} {...member} showNamespace={props.showNamespace} />
      ))}
      <Overflow total={shown.length} />
      {hidden > 0 && <p class="hint vacant">The filter hides {count(hidden, "conversation")}</p>}
    </section>
  );
}
