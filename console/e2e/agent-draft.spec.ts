import type { Page } from "@playwright/test";
import { card, outgoing, prompt, promptField, test, waitForAgent } from "./agent-fixtures";
import { audit } from "./audit";
import { opencodeSpec } from "./cluster";
import { button, expect } from "./fixtures";

const tab = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Workspace", exact: true }).getByRole("link", { name });

test.beforeAll(({ ns }) => waitForAgent(ns));

test("a draft outlasts a change of tab, a reload and a failed send, and runs once", async ({ page, ns, chat }) => {
  await promptField(page).fill("say Once.");
  await tab(page, "Details").click();
  await expect(promptField(page)).toBeHidden();
  await tab(page, "Agent").click();
  await expect(promptField(page)).toHaveValue("say Once.");

  // The prompt arrives, but the page gets neither the answer nor the history that would tell it so.
  await page.route(/\/log(\?|$)/, (route) => route.abort());
  await page.route("**/exec/prompt*", async (route) => {
    await route.fetch();
    await route.fulfill({ status: 504, json: { message: "the volume is slow" } });
  });
  await page.reload();
  await expect(page.getByText("The history is not up to date")).toBeVisible();
  await button(page, "Send").click();
  await expect(page.getByRole("alert")).toContainText("The prompt may not have arrived: the volume is slow.");
  await audit(page, "agent-failed-send");

  await page.unroute("**/exec/prompt*");
  await page.reload();
  await expect(outgoing(page)).toContainText("say Once.This prompt is not known to have arrived.");
  await button(page, "Send again").click();
  await expect(outgoing(page)).toBeHidden();

  await page.unroute(/\/log(\?|$)/);
  await ns.ptyard("prompt", chat.target, "say Next.");
  await expect(page.locator(".message")).toHaveText(["Once.", "Next."]);
  await expect(page.getByText("The history is not up to date")).toBeHidden();
});

test.describe("in a workspace that allows edits", () => {
  test.beforeAll(async ({ ns }) => {
    const { env, agent } = await opencodeSpec();
    const storage = { size: "1Gi", whenDeleted: "Delete" };
    await ns.add("Workspace", "trusting", { env, storage, agent: { ...agent, permissions: { edit: "Allow" } } });
    await ns.add("AgentSession", "trusting", { workspace: "trusting" });
    await ns.ptyard("prompt", "trusting", "say Ready.");
  });

  test.afterAll(async ({ ns }) => {
    await ns.kubectl("delete", "workspace/trusting", "--wait=false");
  });

  test("a write shows its diff, and leads to what its turn changed", async ({ page, visit }) => {
    await visit("trusting/agent");
    await prompt(page, "write notes.txt one");
    await expect(card(page, "Edit notes.txt").locator(".added .diff-code")).toHaveText("one");
    await expect(card(page, "Edit notes.txt")).toContainText("+1 −0");

    await prompt(page, "write notes.txt two");
    await expect(card(page, "Edit notes.txt").last()).toContainText(/two.*This replaces all that the file held/);
    await page.getByRole("link", { name: "1 file changed +1 −1" }).click();
    await expect(page.locator(".removed .diff-code")).toContainText("one");
    await audit(page, "agent-changes");
  });

  test("a gap in the history shows", async ({ page, ns, visit }) => {
    await ns.ptyard("prompt", "trusting", "say Lost.");
    await ns.ptyard("run", "trusting", "rm /.ptyard/state/conversations/*/history-*");
    await ns.ptyard("prompt", "trusting", "say Kept.");

    await visit("trusting/agent");
    await expect(page.locator(".message")).toHaveText(["Kept."]);
    await expect(page.getByText("Part of this history is missing")).toHaveCount(1);
  });

  test("a draft outlasts sleep, and sending it wakes the workspace while the next is typed", async ({
    page,
    ns,
    visit,
  }) => {
    test.slow();
    await visit("trusting/agent");
    await prompt(page, "say Before.");
    await expect(page.locator(".message").last()).toHaveText("Before.");
    await promptField(page).fill("say Awake.");

    await ns.kubectl("patch", "workspace/trusting", "--type=merge", "-p", '{"spec": {"idleTimeout": "1s"}}');
    await expect(promptField(page)).toHaveAttribute("placeholder", /wakes the workspace/);
    await expect(promptField(page)).toHaveValue("say Awake.");

    await ns.kubectl("wait", "workspace/trusting", "--for=condition=Archived");
    await page.reload();
    await expect(page.locator(".message").last()).toHaveText("Before.");
    await audit(page, "agent-asleep");

    await promptField(page).press("Enter");
    await page.keyboard.type("say Ahead.\n");
    await expect(page.locator(".prompt > p")).toContainText([/^say Awake\.$/, /^say Ahead\.$/]);
    await expect(page.locator(".message")).toContainText([/^Awake\.\s*$/, /^Ahead\.\s*$/], { timeout: 90_000 });
    await expect(outgoing(page)).toHaveCount(0);
    await expect(promptField(page)).toHaveValue("");
  });
});
