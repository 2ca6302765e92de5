import type { Page } from "@playwright/test";
import { limits } from "../src/limits";
import { audit } from "./audit";
import { button, expect, test } from "./fixtures";

const lane = (page: Page, name: string) => page.getByRole("region", { name });
const card = (page: Page, laneName: string, name: string) => lane(page, laneName).getByRole("link", { name });

test("a failed turn stays in sight while its workspace sleeps", async ({ page, ns, open }) => {
  const agent = { command: ["sh", "-c", "exit 3"] };
  await ns.add("Workspace", "dozing", { agent, storage: { size: "1Gi", whenDeleted: "Delete" } });

  try {
    // A failed spec.prompt has a condition of its own. A later turn's failure is the one that sleep could hide.
    await expect(ns.ptyard("prompt", "dozing/crashed", "Hello")).rejects.toThrow();
    await open("fleet");
    await expect(card(page, "Stalled", "crashed")).toContainText(/ended with error: .*3/);

    await ns.kubectl("patch", "workspace/dozing", "--type=merge", '-p={"spec":{"idleTimeout":"1s"}}');
    await ns.phase("workspace/dozing", "Sleeping");
    await ns.phase("agentsession/dozing.crashed", "Suspended");

    await page.reload();
    await expect(card(page, "Stalled", "crashed")).toContainText(/ended with error: .*3/);
  } finally {
    await ns.kubectl("delete", "workspace/dozing", "--cascade=foreground");
  }
});

test("the fleet sorts agents by what they need, and a filter denies none of them", async ({ page, ns, open }) => {
  test.slow();
  const prompts = { asking: "bash make release", revoked: "fail 401 this key is revoked", streaming: "stream" };

  try {
    for (const [name, prompt] of Object.entries(prompts)) {
      await ns.add("AgentSession", `demo.${name}`, { workspace: "demo", prompt });
    }
    await ns.phase("agentsession/demo.asking", "AwaitingPermission");

    await open("fleet");
    await expect(card(page, "Needs approval", "asking")).toContainText("make release");
    await expect(card(page, "Stalled", "revoked")).toContainText("this key is revoked");
    await expect(card(page, "Working", "streaming")).toBeVisible();
    await expect(page).toHaveTitle(/^\(\d+\) Fleet/);
    await audit(page, "fleet");

    const filter = page.getByLabel("Filter by name");
    await filter.pressSequentially("demo Demo.rev");
    await expect(filter).toHaveValue("demo Demo.rev");
    await expect(card(page, "Needs approval", "asking")).toBeHidden();
    await expect(lane(page, "Needs approval")).toContainText("The filter hides");
    await expect(page.getByText("Nothing waits for you")).toBeHidden();

    await card(page, "Stalled", "revoked").click();
    await expect(page.getByRole("log")).toContainText("this key is revoked");
  } finally {
    await ns.kubectl(
      "delete",
      "agentsession",
      ...Object.keys(prompts).map((name) => `demo.${name}`),
      "--ignore-not-found",
    );
  }
});

test("a prompt after a long pause is Working, and a long silence is Silent", async ({ page, ns, ui }) => {
  test.slow();
  const pause = limits.silenceMs + 60_000;
  await ns.add("AgentSession", "demo.rested", { workspace: "demo", prompt: "say Ready." });

  try {
    await ns.kubectl("wait", "agentsession/demo.rested", "--for=condition=Complete", "--timeout=80s");
    await page.clock.install();
    await page.goto(ui.link);
    await expect(card(page, "Idle", "rested")).toBeVisible();

    // This fires no timer, so the heartbeat's deadline holds. From now on, every time from the server looks old.
    await page.clock.setSystemTime(Date.now() + pause);
    await ns.ptyard("prompt", "demo/rested", "--no-wait", "stream");
    await expect(card(page, "Working", "rested").locator(".badge")).toHaveText("Working");

    await ns.ptyard("agent", "cancel", "demo/rested");
    await expect(card(page, "Idle", "rested")).toBeVisible();
    await ns.ptyard("prompt", "demo/rested", "--no-wait", "bash sleep 600");
    await card(page, "Needs approval", "rested").click();
    await button(page, "Approve").click();
    await expect(page.getByText(/^Approved by \S/)).toBeVisible();
    await page.goto(`${ui.origin}/#/fleet`);
    await expect(card(page, "Working", "rested")).toBeVisible();

    await page.clock.setSystemTime(Date.now() + 2 * pause);
    await expect(card(page, "Stalled", "rested")).toContainText(/Silent.*The agent has sent nothing for/);
  } finally {
    await ns.kubectl("delete", "agentsession/demo.rested");
  }
});
