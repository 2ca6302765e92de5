import { audit } from "./audit";
import { button, expect, terminal, test } from "./fixtures";
import { goes, patchSpec, stays, tab, uidOf } from "./workspace-helpers";

const DENIED = /You may not/;

test("a new workspace sleeps through being looked at, wakes for who may use it, and is deleted with its volume", async ({
  page,
  ns,
  visit,
  visitAs,
}) => {
  const workspace = { idleTimeout: "3s", storage: { size: "1Gi", whenDeleted: "Delete" } };
  await ns.add("WorkspaceTemplate", "drowsy", { workspace });
  await button(page, "Add a workspace").click();
  await page.getByRole("dialog").getByLabel("Name").fill("nap");
  await page.getByLabel("Template").selectOption("drowsy");
  await button(page, "Create").click();

  // This tab asks for the ports more often than the timeout.
  await tab(page, "Ports").click();
  const asleep = page.getByRole("heading", { name: "nap is asleep" });
  await expect(asleep).toBeVisible({ timeout: 60_000 });

  const calls: string[] = [];
  page.on("request", (request) => calls.push(request.url()));
  page.on("websocket", (socket) => calls.push(socket.url()));
  for (const name of ["Details", "Settings", "Ports", "Agent", "Recordings", "Files", "Terminals"]) {
    await tab(page, name).click();
    await expect(tab(page, name)).toHaveAttribute("aria-current", "page");
    await expect(page.locator(".panes")).not.toContainText("Loading…");
  }
  await page.reload();
  await expect(asleep).toBeVisible();
  const isRead = (url: string) => /\/log(\/(screen|cast|setup|agent))?$/.test(new URL(url).pathname);
  expect(calls.filter((url) => url.includes("/apis/connect.") && !isRead(url))).toEqual([]);
  expect(await ns.kubectl("get", "workspace/nap", "-o=jsonpath={.metadata.annotations}")).not.toContain("wakeAt");
  await audit(page, "workspace-asleep");

  await visitAs("view", "nap/terminals");
  await expect(button(page, "Wake")).toHaveAccessibleDescription(DENIED);
  await expect(button(page, "Wake")).toBeDisabled();

  await patchSpec(ns, "nap", { idleTimeout: "1h" });
  await visitAs("use", "nap/terminals");
  await expect(button(page, "Delete workspace")).toHaveAccessibleDescription(DENIED);
  await button(page, "Wake").click();
  await expect(terminal(page)).toContainText("/workspace$");

  await ns.ptyard("exec", "nap", "--", "touch", "notes.txt");
  await visit("nap/files?path=notes.txt");
  await page.locator(".cm-content").click();
  await page.keyboard.insertText("unsaved");
  await tab(page, "Settings").click();
  await page.getByLabel("Setup script").fill("make");
  const drafts = () => page.evaluate(() => Object.keys(localStorage).filter((key) => key.includes("/nap/")));
  expect(await drafts()).toHaveLength(2);

  await button(page, "Delete workspace").click();
  await expect(goes(page)).toContainText("Your unsaved edits of notes.txt.");
  await expect(goes(page)).toContainText("Your unsaved changes to its settings.");
  await expect(goes(page)).toContainText("The volume ws-nap, with all its files, because the template drowsy says");
  await button(page, "Delete").click();
  await expect(page.getByRole("heading", { name: "Workspaces", level: 1 })).toBeVisible();
  await expect(page.locator("tbody .name", { hasText: "nap" })).toHaveCount(0);
  expect(await drafts()).toEqual([]);
  await expect.poll(() => uidOf(ns, "pvc/ws-nap")).toBe("");
});

test("each dialog says what goes with a workspace that has no volume", async ({ page, visit }) => {
  await visit("demo/details");

  for (const action of ["Suspend", "Restart"]) {
    await button(page, `${action} workspace`).click();
    await expect(goes(page)).toContainText("All its files are lost, because it has no volume");
    await button(page, "Cancel").click();
  }

  await button(page, "Delete workspace").click();
  await expect(goes(page).getByRole("listitem")).toHaveText([
    "All its files, because it has no volume.",
    /^Every running program ends/,
    /^\d+ terminals?, with all output and any recordings/,
    /^\d+ conversations?, with all history/,
    "Everything that the archive holds of it.",
  ]);
  await expect(stays(page)).toHaveCount(0);
});

test("the delete dialog knows a claim of one's own and a task's workspace, and opens over no other", async ({
  page,
  ns,
  visit,
}) => {
  // Neither gets a running pod, which the dialog does not need.
  await ns.add("Workspace", "lodger", { storage: { existingClaim: "mine" } });
  await ns.add("WorkspaceTemplate", "paused", { workspace: { suspend: true } });
  await ns.add("AgentTask", "chore", { template: "paused", prompt: "say Done." });

  try {
    await visit("lodger/details");
    await button(page, "Delete workspace").click();
    await expect(stays(page)).toContainText("the claim mine, which ptyard never deletes");
    await button(page, "Cancel").click();

    // The dialog waits for the templates, which are held back until the person has moved on.
    const templates = /\/workspacetemplates(\?|$)/;
    let release = () => {};
    const hasMovedOn = new Promise<void>((resolve) => (release = resolve));
    await page.route(templates, (route) => hasMovedOn.then(() => route.continue()));
    await button(page, "Restart workspace").click();
    await visit("chore/details");
    await expect(page.getByRole("heading", { name: "chore", level: 1 })).toBeVisible();
    release();

    await button(page, "Delete workspace").click();
    await expect(goes(page)).toContainText("verify log of the task chore, which owns this workspace");
    await expect(page.locator("dialog h2")).toHaveText([`Delete chore in ${ns.name}?`]);
    await expect(stays(page)).toContainText("The task itself stays");
    await audit(page, "workspace-delete");
  } finally {
    await ns.kubectl("delete", "workspace/lodger", "agenttask/chore", "workspacetemplate/paused");
  }
});

test("the view role is offered nothing that it may not do, and is told why", async ({ page, openAs, visitAs }) => {
  await openAs("view", "workspaces");
  await expect(button(page, "New workspace")).toHaveAccessibleDescription(DENIED);
  await expect(button(page, "New workspace")).toBeDisabled();

  await visitAs("view", "demo/settings");
  for (const name of ["Suspend workspace", "Restart workspace", "Delete workspace", "Save"]) {
    await expect(button(page, name)).toHaveAccessibleDescription(DENIED);
    await button(page, name).press("Enter");
    await expect(page.getByRole("tooltip")).toHaveText(DENIED);
  }
  await expect(page.getByRole("dialog")).toHaveCount(0);
  await expect(page.getByLabel("Image", { exact: true })).not.toBeEditable();

  await tab(page, "Ports").click();
  await expect(page.getByRole("region", { name: "Listening ports" })).toContainText(DENIED);
  await expect(page.getByRole("region", { name: "SSH", exact: true })).toContainText(DENIED);
});

test("a phone needs no sideways scrolling", async ({ page, visit }) => {
  await page.setViewportSize({ width: 390, height: 800 });
  await visit("demo/split");
  await expect(terminal(page)).toContainText("/workspace$");
  expect(await page.locator("html").evaluate((it) => it.scrollWidth)).toBe(390);
});
