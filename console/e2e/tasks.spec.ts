// A night's tasks and the morning after. The tests follow one another, since each task takes a pod and an agent.

import { join } from "node:path";
import type { Page } from "@playwright/test";
import type { AccessBroker, Workspace } from "../src/api/resources";
import { audit } from "./audit";
import { Namespace, startUi, type Ui } from "./cluster";
import { button, expect, HOSTILE, test } from "./fixtures";
import { Fleet } from "./tasks-fleet";

test.describe.configure({ mode: "serial", timeout: 300_000 });

const FIRST_PROMPT = `Make add() add. ${HOSTILE}
read add.py
edit add.py - +
say It is all done.`;

// What it prints is the agent's next prompt, and so holds directives.
const VERIFY = String.raw`test -s NOTES.md || { printf '%s\n' 'write NOTES.md It adds.' 'markdown ## Fixed\n\n- **add** now adds\n- ${HOSTILE}'; exit 3; }`;

let ns: Namespace;
let ui: Ui;
let fleet: Fleet;

test.beforeAll(async () => {
  ns = await Namespace.create();
  ui = await startUi(ns);
  fleet = await Fleet.create(ns, {
    files: { "add.py": "def add(a, b):\n    return a - b\n" },
    prices: { input: "3", output: "15" },
    budget: { cost: "0.05", per: "876000h" },
  });

  const deliver = { branch: "agent/fixes", pullRequest: {} };
  await fleet.add("fixes", { prompt: FIRST_PROMPT, verify: VERIFY, deliver, budget: { cost: "0.01" } });
  await fleet.add("broken", { prompt: "say Never asked.", verify: "if" });
  await fleet.add("orphan", { prompt: "Wait for a template.", template: "missing" });
});

test.afterAll(async () => {
  ui.stop();
  await ns.remove();
});

test.beforeEach(({ page }) => page.goto(ui.link));

const openBoard = (page: Page) => page.goto(`${ui.origin}/#/tasks`);
const openTask = (page: Page, route: string, from = ui) => page.goto(`${from.origin}/#/tasks/${ns.name}/${route}`);
const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const card = (page: Page, lane: string, name: string) =>
  region(page, lane).getByRole("link", { name: new RegExp(`^${name}`) });
const tab = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Task", exact: true }).getByRole("link", { name });
const badge = (page: Page) => page.locator(".identity .badge");
const field = (page: Page, label: string) => page.getByRole("dialog").getByLabel(label, { exact: true });
const confirm = (page: Page, name: string) =>
  page.getByRole("dialog").getByRole("button", { name, exact: true }).click();

/** Pods and agents take longer than the page does. */
const slowly = expect.configure({ timeout: 240_000 });

async function writeNote(page: Page, text: string) {
  await tab(page, "Changes").click();
  await button(page, "Finish review").click();
  await page.getByLabel("Overall note").fill(text);
}

async function sendComment(page: Page, line: string, text: string) {
  await page.locator(".diff-line", { hasText: line }).getByRole("button").click();
  await page.getByRole("textbox", { name: "Comment", exact: true }).fill(text);
  await button(page, "Done").click();
  await button(page, "Finish review").click();
  await button(page, "Send to the agent").click();
  await expect(region(page, "Comments")).toContainText("Sent 1 comment");
}

test("the form makes a task, and keeps what was typed when the cluster refuses it", async ({ page }) => {
  const prompt = "bash echo started-$((6 * 7)); sleep 600";
  await openBoard(page);
  await button(page, "New task").click();

  await field(page, "Prompt").fill(prompt);
  await page.reload();
  await button(page, "New task").click();
  await expect(field(page, "Prompt")).toHaveValue(prompt);

  await field(page, "Name").fill("fixes");
  await expect(field(page, "Repository")).toHaveText(fleet.repository);
  await field(page, "Verify").fill("true");
  await field(page, "Result").selectOption("pullRequest");
  await field(page, "Branch").fill("agent/a..b");
  await page.getByText("Limits", { exact: true }).click();
  await field(page, "Cost budget").fill("0.001");
  await field(page, "Attempts").fill("1");
  await field(page, "Timeout").fill("1d");
  await field(page, "Working directory").fill("../etc");
  await confirm(page, "Create");

  const refusal = page.getByRole("dialog").getByRole("alert");
  for (const label of ["Branch", "Timeout", "Working directory"])
    await expect(refusal).toContainText(`${label} must be`);
  await expect(field(page, "Prompt")).toHaveValue(prompt);
  await audit(page, "task-create");

  await field(page, "Branch").clear();
  await field(page, "Timeout").clear();
  await field(page, "Working directory").clear();
  await confirm(page, "Create");
  await expect(refusal).toContainText("there is already a task named fixes");

  await field(page, "Name").fill("asks");
  await confirm(page, "Create");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("asks");
  expect((await fleet.get("agenttask/asks")).spec).toEqual({
    template: "fleet",
    prompt,
    verify: "true",
    deliver: { branch: "agent/asks", pullRequest: {} },
    budget: { cost: "0.001" },
    maxAttempts: 1,
  });

  await openBoard(page);
  await button(page, "New task").click();
  await expect(field(page, "Prompt")).toHaveValue("");
});

test("the board says how each task stands and why, and a filter keeps its counts true", async ({ page }) => {
  await openBoard(page);
  await slowly(card(page, "Succeeded", "fixes")).toContainText(/Verified.*2 files \+2 −1.*0\.00\d+/);
  await slowly(card(page, "Failed", "broken")).toContainText(/syntax error/i);
  await slowly(card(page, "Waiting", "asks")).toContainText("Needs approval");
  await expect(card(page, "Waiting", "orphan")).toContainText('Waiting for the WorkspaceTemplate "missing"');
  await expect(card(page, "Waiting", "orphan").getByLabel("Cost")).toHaveCount(0);
  await audit(page, "task-board");

  await page.getByRole("searchbox").fill("make ADD");
  await expect(page.getByText("1 of 4 tasks")).toBeVisible();
  await expect(region(page, "Waiting")).toContainText("0 of 2");
  await expect(region(page, "Waiting")).toContainText("The filter hides 2");
  await expect(card(page, "Succeeded", "fixes")).toBeVisible();
});

test("a waiting task is approved, shows its command live, and is cancelled", async ({ page }) => {
  await openBoard(page);
  await card(page, "Waiting", "asks").click();
  await button(page, "Approve").click();
  await slowly(region(page, "Conversation")).toContainText("started-42");
  await expect(badge(page)).toHaveText("Working");
  await audit(page, "task-conversation");

  await openBoard(page);
  await expect(card(page, "Running", "asks")).toContainText("Working");
  await page.goBack();

  await ns.ptyard("task", "retry", "asks", "--no-wait", "--prompt=A colleague's comments.");
  await expect(region(page, "Status")).toContainText("A retry follows this run");

  await button(page, "Cancel task").click();
  await expect(page.getByRole("dialog")).toContainText(/delivers nothing.*The retry that waits is dropped/);
  await expect(page.getByRole("dialog").getByRole("button")).toHaveText(["Keep running", "Stop the task"]);
  await audit(page, "task-cancel");
  await confirm(page, "Stop the task");
  await slowly(badge(page)).toHaveText("Cancelled");

  await openBoard(page);
  await expect(card(page, "Failed", "asks")).toContainText("Cancelled");
  await expect(region(page, "Failed").locator("header")).toContainText("1 + 1 cancelled");
});

test("all of a finished task is read with no pod, and nothing wakes", async ({ page }) => {
  await ns.phase("workspace/fixes", "Sleeping");
  await ns.kubectl("wait", "--for=delete", "pod/ws-fixes", "--timeout=80s");
  const before = await fleet.get<Workspace>("workspace/fixes");

  await openTask(page, "fixes");
  await expect(region(page, "Summary").getByRole("heading", { name: "Fixed" })).toBeVisible();
  await expect(region(page, "Summary").getByRole("listitem")).toHaveText(["add now adds", HOSTILE]);
  await expect(region(page, "Prompt")).toContainText(`Make add() add. ${HOSTILE}`);
  await expect(region(page, "Attempts").locator(".task-attempt")).toContainText([
    /Attempt 2.*Verify passed/,
    /Attempt 1.*Verify exited with 3/,
  ]);
  await expect(region(page, "Spending")).toContainText(`${before.status?.usage?.cost} of 0.01`);
  await expect(page.getByRole("link", { name: "Pull request #1" })).toHaveAttribute(
    "href",
    /^https:.*\/app\/pulls\/1$/,
  );
  await audit(page, "task-overview");

  await tab(page, "Verify log").click();
  await expect(region(page, "Verify log")).toContainText(/Run 1, attempt 1\s*write NOTES.md It adds./);
  await audit(page, "task-verify");

  await tab(page, "Conversation").click();
  await expect(region(page, "Conversation")).toContainText("It is all done.");

  await tab(page, "Changes").click();
  await expect(region(page, "Changes")).toContainText("return a + b");
  await audit(page, "task-changes");

  const after = await fleet.get<Workspace>("workspace/fixes");
  expect(after.metadata.annotations).toEqual(before.metadata.annotations);
  expect(after.status?.phase).toBe("Sleeping");
  expect(await ns.kubectl("get", "pod/ws-fixes", "--ignore-not-found")).toBe("");
});

test("spending is drawn to scale against each budget, from the broker's count", async ({ page }) => {
  await page.goto(`${ui.origin}/#/spending`);
  const broker = await fleet.get<AccessBroker>("accessbroker/team");
  const cost = Number(broker.status?.usage?.cost);
  expect(cost).toBeGreaterThan(0);

  const bar = region(page, "Broker team").getByRole("img", { name: `Cost: ${cost} of 0.05. Within budget.` });
  const width = await bar.locator(".used").getAttribute("width");
  expect(parseFloat(width ?? "")).toBeCloseTo((cost / 0.05) * 100);

  const rows = region(page, "Tasks and workspaces").locator("tbody tr");
  await expect(rows).toHaveCount(3);
  await expect(rows.first()).toContainText(/^fixes.*of 0\.01Within budget/);
  await audit(page, "spending");

  await button(page, "Nearest its budget").click();
  await expect(rows.first()).toContainText(/^asks.*of 0\.001/);

  await fleet.patch("accessbroker/team", { budget: { tokens: 100 } });
  await expect(region(page, "Broker team").locator(".badge")).toHaveText("Spent");
  await fleet.patch("accessbroker/team", { budget: { tokens: null } });

  const { status } = await fleet.get("agenttask/fixes");
  await button(page, "Tokens").click();
  await expect(rows.filter({ hasText: "fixes" }).locator(".amount")).toHaveText(String(status?.usage?.totalTokens));
});

test("the view role reads a task, and is offered no change", async ({ page, folder }) => {
  const kubeconfig = join(folder, "task-viewer");
  await ns.writeKubeconfig(kubeconfig, "ptyard-view");
  const viewer = await startUi(ns, kubeconfig);

  try {
    await page.goto(viewer.link);
    await openTask(page, "fixes", viewer);
    await expect(region(page, "Summary")).toContainText("add now adds");
    for (const name of ["Retry", "New task like this", "Delete task"]) {
      await expect(button(page, name)).toHaveAccessibleDescription(/You may not/);
      await expect(button(page, name)).toBeDisabled();
    }

    await openTask(page, "orphan", viewer);
    await expect(button(page, "Cancel task")).toHaveAccessibleDescription(/You may not/);
    await page.goto(`${viewer.origin}/#/tasks`);
    await expect(button(page, "New task")).toHaveAccessibleDescription(/You may not/);
  } finally {
    viewer.stop();
  }
});

test("comments keep those that a cancel has dropped, and run once although an answer is lost", async ({ page }) => {
  // The queue stays paused until the last comments below have been sent.
  await fleet.patch("workspacetemplate/fleet", { maxTasks: 0 });
  await openTask(page, "asks");
  await expect(region(page, "Prompt")).toContainText(/may not have run\s*A colleague's comments/);

  await page.route(/\/agenttasks\/asks\?/, async (route) => {
    if (route.request().method() !== "PATCH") return route.continue();

    const answer = await route.fetch();
    return answer.ok() ? route.abort() : route.fulfill({ response: answer });
  });
  await writeNote(page, "My comments.");
  await button(page, "Send to the agent").click();
  await expect(region(page, "Comments").getByRole("alert")).toBeVisible();
  await page.unrouteAll();

  await button(page, "Send to the agent").click();
  await expect(region(page, "Comments")).toContainText("Sent the note");
  expect((await fleet.get("agenttask/asks")).spec.prompt).toBe("A colleague's comments.\n\nMy comments.");
});

test("a retry says what it discards, and does not show the old verdict", async ({ page }) => {
  await ns.ptyard("task", "cancel", "asks");
  await openTask(page, "asks");
  await writeNote(page, "Not sent.");
  await tab(page, "Overview").click();
  await button(page, "Retry").click();
  await expect(page.getByRole("dialog")).toContainText("The budget covers earlier runs too.");

  await field(page, "Cost budget").fill("0.000001");
  await confirm(page, "Retry");
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText(
    /more than the 0\.\d+ that the task has already/,
  );

  await field(page, "Prompt").fill("say Starting over.");
  await field(page, "Cost budget").fill("0.005");
  await field(page, "Start fresh, in a new workspace").check();
  await expect(page.getByRole("dialog")).toContainText(
    /deletes the workspace with its files.*the changes are lost.*You also lose/,
  );
  await audit(page, "task-retry");
  await confirm(page, "Retry");

  await expect(badge(page)).toHaveText("Queued");
  await expect(region(page, "Status")).not.toContainText("cancelled");
  await expect(region(page, "Spending")).toContainText("of 0.005");
  const { metadata, spec } = await fleet.get("agenttask/asks");
  expect(spec).toMatchObject({ prompt: "say Starting over.", budget: { cost: "0.005" } });
  expect(metadata.annotations).toHaveProperty(["ptyard.dev/fresh"], metadata.annotations?.["ptyard.dev/restartedAt"]);

  await ns.ptyard("task", "cancel", "asks");
  await button(page, "Retry").click();
  await expect(page.getByRole("dialog")).toContainText("This deletes the workspace");
});

test("deleting a task says what goes, and takes its workspace along", async ({ page }) => {
  await openTask(page, "asks");
  await writeNote(page, "Not sent.");
  await button(page, "Delete task").click();
  await expect(page.getByRole("dialog")).toContainText(
    /its workspace with the volume.*its changes are lost.*You also lose/,
  );
  await audit(page, "task-delete");
  await confirm(page, "Delete");

  await expect(page.getByText("3 tasks")).toBeVisible();
  await ns.kubectl("wait", "--for=delete", "workspace/asks", "--timeout=80s");
});

test("comments become a run that is verified and delivered, and later ones join those that wait", async ({ page }) => {
  await openTask(page, "fixes/changes");
  await sendComment(page, "return a + b", "write first.txt one");
  await expect(badge(page)).toHaveText("Queued");
  await sendComment(page, "It adds.", "write second.txt two\nbash echo refused");

  await tab(page, "Overview").click();
  await expect(region(page, "Prompt")).toContainText(/Make add\(\) add\..*Next prompt.*first\.txt.*second\.txt/s);
  await expect(region(page, "Summary")).toContainText("This is from an earlier attempt.");
  await expect(region(page, "Prompt").getByRole("heading", { name: "add.py, line 2" })).toBeVisible();

  await fleet.patch("workspacetemplate/fleet", { maxTasks: null });
  await slowly(badge(page)).toHaveText("Needs approval");
  await tab(page, "Conversation").click();
  await button(page, "Deny").click();
  await tab(page, "Overview").click();
  await slowly(badge(page)).toHaveText("Verified");
  await slowly(region(page, "Summary")).toContainText("The agent was denied 1 request in its last run");
  await expect(region(page, "Attempts")).toContainText(/Run 2, attempt 1\s*Verify passed/);
  expect(await fleet.fileOn("agent/fixes", "first.txt")).toBe("one");
  expect(await fleet.fileOn("agent/fixes", "second.txt")).toBe("two");
});

test("undoing a task's turn says that the branch stays as it is", async ({ page }) => {
  await openTask(page, "fixes/changes?turn=3");
  await button(page, "Undo turn").click();
  await expect(page.getByRole("dialog")).toContainText("Nothing is pushed. The branch");
  await confirm(page, "Undo");
  await slowly(region(page, "Changes")).toContainText("This turn was undone by turn 4");

  await page.getByLabel("Changes to show").selectOption({ index: 0 });
  await expect(region(page, "Changes")).toContainText("so it lacks the undo of turn 3");

  await tab(page, "Overview").click();
  await expect(region(page, "Summary")).toContainText(/Files have changed since the verdict.*the undo of turn 3/);
  await audit(page, "task-caveats");
});

test("a task that is made like another works in the repository that the form shows", async ({ page }) => {
  const sources = ["app", "lib"].map((path) => ({ git: `https://git.example.com/${path}.git`, path }));
  await ns.add("WorkspaceTemplate", "two", { maxTasks: 0, workspace: { sources } });
  await fleet.add("model", { template: "two", workingDir: "lib/src", prompt: "Tidy up." });

  await openTask(page, "model");
  await button(page, "New task like this").click();
  await expect(field(page, "Repository")).toHaveValue("lib");
  await field(page, "Name").fill("copy");
  await field(page, "Repository").selectOption("app");
  await confirm(page, "Create");

  await expect(page.getByRole("heading", { level: 1 })).toHaveText("copy");
  expect((await fleet.get("agenttask/copy")).spec).toEqual({ template: "two", workingDir: "app", prompt: "Tidy up." });

  await openBoard(page);
  await card(page, "Queued", "copy").focus();
  await ns.kubectl("delete", "agenttask", "model", "copy");
  await expect(region(page, "Queued")).toBeFocused();
});

test("a pull request's address is a link only if it is for the web", async ({ page }) => {
  const patch = JSON.stringify({ status: { pullRequest: "javascript:alert(1)" } });
  await ns.kubectl("patch", "agenttask/orphan", "--subresource=status", "--type=merge", "-p", patch);

  await openTask(page, "orphan");
  await expect(region(page, "Status")).toContainText("Pull request: javascript:alert(1)");
  await expect(region(page, "Status").getByRole("link")).toHaveCount(0);
});
