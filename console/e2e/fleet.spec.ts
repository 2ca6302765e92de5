import type { Page } from "@playwright/test";
import { audit } from "./audit";
import { opencodeSpec } from "./cluster";
import { expect, test } from "./fixtures";

const lane = (page: Page, name: string) => page.getByRole("region", { name });
const card = (page: Page, laneName: string, name: string) => lane(page, laneName).getByRole("link", { name });

test("the fleet sorts agents by what they need, and keeps a failure in sight", async ({ page, ns, open }) => {
  const add = (name: string, prompt?: string) => ns.add("AgentSession", `crew.${name}`, { workspace: "crew", prompt });
  const storage = { size: "1Gi", whenDeleted: "Delete" };
  await ns.add("Workspace", "crew", { ...(await opencodeSpec()), storage });

  try {
    await add("asking", "bash make release");
    await add("broken");
    await open("fleet");

    // A failed spec.prompt is a condition of its own. A later turn's failure is the one that sleep could hide.
    await expect(ns.ptyard("prompt", "crew/broken", "fail 401 this key is revoked")).rejects.toThrow("revoked");
    await expect(card(page, "Stalled", "broken")).toContainText("this key is revoked");
    await expect(card(page, "Needs approval", "asking")).toContainText("make release");
    await expect(page).toHaveTitle(/^\(\d+\) Fleet/);

    await add("busy", "stream");
    await expect(card(page, "Working", "busy")).toBeVisible();
    await audit(page, "fleet");

    await test.step("a filter does not deny what it hides", async () => {
      await page.getByLabel("Filter by name").pressSequentially("crew Crew.b");
      await expect(page.getByLabel("Filter by name")).toHaveValue("crew Crew.b");
      await expect(card(page, "Needs approval", "asking")).toBeHidden();
      await expect(lane(page, "Needs approval")).toContainText("The filter hides");
      await expect(page.getByText("Nothing waits for you")).toBeHidden();
    });

    await test.step("a card leads to its conversation", async () => {
      await card(page, "Stalled", "broken").click();
      await expect(page.getByRole("log")).toContainText("this key is revoked");
      await page.goBack();
    });

    await test.step("the failure outlasts the pod", async () => {
      await ns.kubectl("delete", "agentsession/crew.asking", "agentsession/crew.busy");
      await ns.kubectl("patch", "workspace/crew", "--type=merge", '-p={"spec":{"idleTimeout":"1s"}}');
      await ns.phase("workspace/crew", "Sleeping");
      await ns.phase("agentsession/crew.broken", "Suspended");

      await page.reload();
      await expect(card(page, "Stalled", "broken")).toContainText(/Turn failed.*this key is revoked/);
    });
  } finally {
    await ns.kubectl("delete", "workspace/crew", "--cascade=foreground");
  }
});
