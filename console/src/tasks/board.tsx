import "../styles/task-board.css";

import { ListChecks, Lock, Plus } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { Cell, useCell } from "../state/cell";
import { config, inventory } from "../state/live";
import { count } from "../text";
import { Button } from "../ui/button";
import { Filter } from "../ui/controls";
import { Empty, Loading } from "../ui/states";
import { Columns } from "./columns";
import { newTask } from "./create";
import { arrange } from "./lanes";
import { createRight } from "./rights";
import { LANES } from "./state";

/** It outlasts the board, so that coming back from a task finds the same list. */
const lastFilter = new Cell("");

export function TaskBoard(): JSX.Element {
  const all = useCell(inventory);
  const { namespace = "", allNamespaces = false } = useCell(config) ?? {};
  const filter = useCell(lastFilter);

  const { objects: tasks, error, forbidden } = all.AgentTask;
  const columns = useMemo(() => arrange(tasks ?? [], filter), [tasks, filter]);
  const matching = LANES.reduce((sum, lane) => sum + columns[lane].entries.length, 0);
  const isFiltered = filter.trim() !== "";

  return (
    <>
      <header class="page-header">
        <div class="grow">
          <h1>Tasks</h1>
          {tasks && (
            <p class="hint" role="status">
              {isFiltered && `${matching.toLocaleString("en")} of `}
              {count(tasks.length, "task")}
            </p>
          )}
        </div>
        <Filter value={filter} onChange={(text) => lastFilter.set(text)} />
        {/* Among all namespaces, the form asks for one, and the right is checked there. */}
        <Button
          class="primary"
          right={allNamespaces ? undefined : createRight(namespace)}
          onClick={() => newTask({ namespace, asksNamespace: allNamespaces, draftKey: `new-task/${namespace}` })}
        >
          <Plus /> New task
        </Button>
      </header>

      {forbidden && (
        <Empty icon={Lock} title="You may not list tasks here">
          <p>That needs the role ptyard-view, or the right to list and watch agenttasks.</p>
        </Empty>
      )}
      {!tasks && !error && <Loading />}
      {tasks?.length === 0 && (
        <Empty icon={ListChecks} title="No tasks yet">
          <p>
            A task gives an agent one prompt in a workspace of its own, checks the result, and delivers what passes.
          </p>
        </Empty>
      )}
      {tasks && tasks.length > 0 && (
        <Columns columns={columns} isFiltered={isFiltered} all={all} showNamespace={allNamespaces} />
      )}
    </>
  );
}
