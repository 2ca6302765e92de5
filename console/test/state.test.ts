import assert from "node:assert/strict";
import { test } from "node:test";
import { applyFrames, EMPTY, findObject, type LiveFrame } from "../src/state/inventory";
import { href, parseRoute, taskRoute, workspaceRoute, type Route } from "../src/state/route";
import { ALL, applyChoice, namespaceOutside, type Config } from "../src/state/scope";

const kind = "AgentSession";

const named = (name: string, namespace = "n") => ({ metadata: { namespace, name } });

test("the inventory stays sorted, and an error lasts until the kind's next frame", () => {
  const frames: LiveFrame[] = [
    { kind, type: "reset", objects: [named("d"), named("a", "z"), named("c")] },
    { kind, type: "error", message: "down" },
    { kind, type: "applied", object: named("b") },
    { kind, type: "applied", object: named("d") },
    { kind, type: "deleted", object: named("c") },
    { kind, type: "deleted", object: named("never-there") },
  ];

  const failing = applyFrames(EMPTY, frames.slice(0, 2))[kind];
  assert.equal(failing.error, "down");
  assert.equal(failing.objects?.length, 3);
  assert.deepEqual(applyFrames(EMPTY, frames)[kind], { objects: [named("b"), named("d"), named("a", "z")] });
});

test("a kind that is refused shows none of its objects any more", () => {
  const refused = applyFrames(EMPTY, [
    { kind, type: "reset", objects: [named("a")] },
    { kind, type: "error", message: "no", code: 403 },
  ]);

  assert.deepEqual(refused[kind], { error: "no", forbidden: true });
  assert.deepEqual(applyFrames(refused, [{ kind, type: "reset", objects: [] }])[kind], { objects: [] });
});

test("a burst leaves the earlier inventory, other kinds and other objects as they were", () => {
  const objects = Array.from({ length: 3000 }, (_, index) => named(`task-${index}`));
  const before = applyFrames(EMPTY, [{ kind, type: "reset", objects }]);
  const changed = objects.slice(0, 1000).map(({ metadata }) => named(metadata.name));

  const after = applyFrames(
    before,
    changed.map((object) => ({ kind, type: "applied", object })),
  );

  assert.equal(after[kind].objects?.length, 3000);
  assert.equal(findObject(after[kind], "n", "task-7"), changed[7]);
  assert.equal(findObject(before[kind], "n", "task-7"), objects[7]);
  assert.equal(findObject(after[kind], "n", "task-2500"), objects[2500]);
  assert.equal(findObject(after[kind], "other", "task-7"), undefined);
  assert.equal(after.Workspace, before.Workspace);
});

test("a route survives the address bar", () => {
  const routes: Route[] = [
    workspaceRoute("n", "w", { tab: "files", path: "a b/?#%&=+é", shell: "w.x", after: "z" }),
    taskRoute("n", "t", { tab: "changes", turn: 0, file: "src/a b.ts" }),
    taskRoute("n", "t"),
    { page: "tasks" },
    { page: "spending" },
    { page: "volumes" },
  ];

  for (const route of routes) {
    assert.deepEqual(parseRoute(new URL(href(route), "http://localhost").hash), route);
  }
});

test("released addresses keep their meaning, and a wrong one leads to a list", () => {
  const cases: [string, Route][] = [
    ["", { page: "fleet" }],
    ["#/fleet", { page: "fleet" }],
    ["#/workspaces", { page: "workspaces" }],
    ["#/workspaces/n/w", workspaceRoute("n", "w")],
    ["#/workspaces/n/w/split?agent=w.a", workspaceRoute("n", "w", { tab: "split", agent: "w.a" })],
    ["#/nonsense/%", { page: "fleet" }],
    ["#/workspaces/../w", { page: "workspaces" }],
    ["#/tasks/n/a%2Fb", { page: "tasks" }],
    ["#/tasks/n/t/nonsense?turn=-1", taskRoute("n", "t")],
  ];

  for (const [hash, route] of cases) assert.deepEqual(parseRoute(hash), route, hash);
});

test("a choice of namespace counts only where the server can follow it", () => {
  const single: Config = { namespace: "a", allNamespaces: false, version: "1" };
  const all = { ...single, allNamespaces: true };
  const older = { ...all, version: undefined };
  const hosted = { ...single, user: { name: "viewer", id: "1" } };

  assert.deepEqual(applyChoice(single, "b"), single);
  assert.deepEqual(applyChoice(older, "b"), older);
  assert.deepEqual(applyChoice(all, "b"), { ...single, namespace: "b" });
  assert.deepEqual(applyChoice(all, "../b"), all);
  assert.deepEqual(applyChoice(hosted, ALL), { ...hosted, allNamespaces: true });

  assert.equal(namespaceOutside(single, taskRoute("b", "t")), "b");
  assert.equal(namespaceOutside(single, taskRoute("a", "t")), undefined);
  assert.equal(namespaceOutside(all, taskRoute("b", "t")), undefined);
});
