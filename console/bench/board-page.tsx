// The page that bench/board.ts scrolls: the task board, with 1,000 generated tasks that have all succeeded.

import { render } from "preact";
import "../src/styles/theme.css";
import "../src/styles/controls.css";
import "../src/styles/layout.css";
import "../src/styles/lanes.css";
import type { AgentTask } from "../src/api/resources";
import { applyFrames, EMPTY } from "../src/state/inventory";
import { config, inventory } from "../src/state/live";
import { TaskBoard } from "../src/tasks/board";

const TASKS = 1000;
const CHANGE_INTERVAL_MS = 50;

function finishedTask(index: number, totalTokens = 52_000): AgentTask {
  const name = `chore-${index}`;
  const finishedAt = new Date(Date.UTC(2026, 0, 1) - index * 60_000).toISOString();

  return {
    metadata: { namespace: "team", name, uid: name, resourceVersion: "1", creationTimestamp: finishedAt },
    spec: { prompt: `Replace the deprecated calls in package ${index}, and keep its tests passing.` },
    status: {
      phase: "Succeeded",
      reason: "Verified",
      finishedAt,
      changes: { files: 4, insertions: index, deletions: 12, summary: "" },
      usage: { totalTokens, cost: "0.42" },
      pullRequest: `https://git.example.com/team/app/pulls/${index}`,
    },
  };
}

const objects = Array.from({ length: TASKS }, (_, index) => finishedTask(index));
config.set({ namespace: "team", allNamespaces: false });
inventory.set(applyFrames(EMPTY, [{ type: "reset", kind: "AgentTask", objects }]));

addEventListener("churn", () => {
  let round = 0;
  setInterval(() => {
    const object = finishedTask(round++ % TASKS, round);
    inventory.set(applyFrames(inventory.value, [{ type: "applied", kind: "AgentTask", object }]));
  }, CHANGE_INTERVAL_MS);
});

const start = performance.now();
render(
  <main>
    <TaskBoard />
  </main>,
  document.body,
);
requestAnimationFrame(() => performance.measure("first frame", { start }));
