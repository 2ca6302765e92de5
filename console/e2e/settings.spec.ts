import type { Page } from "@playwright/test";
import { audit } from "./audit";
import { opencodeSpec } from "./cluster";
import { button, expect, terminal, test, typeLine } from "./fixtures";
import { badge, goes, patchSpec, tab, uidOf } from "./workspace-helpers";

const field = (page: Page, label: string) => page.getByLabel(label, { exact: true });

/** The specs that the page has sent. */
function recordPatches(page: Page): unknown[] {
  const patches: unknown[] = [];
  page.on("response", (response) => {
    const request = response.request();
    if (request.method() === "PATCH" && response.ok()) patches.push((request.postDataJSON() as { spec: unknown }).spec);
  });
  return patches;
}

test("a save keeps the pod or replaces it as the page has said, and a suspension leaves the archive's copy", async ({
  page,
  ns,
  visit,
}) => {
  test.slow();
  const { env, agent } = await opencodeSpec();
  const workspace = { agent, storage: { ephemeral: true }, resources: { limits: { memory: "2Gi" } } };
  await ns.add("WorkspaceTemplate", "small", {
    workspace: { ...workspace, env: [...env, { name: "TEAM", value: "web" }] },
  });
  await ns.add("Workspace", "tuned", { template: "small" });
  const patches = recordPatches(page);

  try {
    await visit("tuned/terminals");
    await expect(terminal(page)).toContainText("/workspace$", { timeout: 60_000 });
    await page.locator(".xterm-screen").click();
    await typeLine(page, "touch kept");
    const pod = await uidOf(ns, "pod/ws-tuned");

    await tab(page, "Settings").click();
    await expect(field(page, "Memory limit")).toHaveAttribute("placeholder", "Template: 2Gi");
    await expect(page.getByRole("group", { name: "Environment variables" })).toHaveAccessibleDescription(/TEAM=web/);

    await field(page, "Sleep after").fill("2h");
    await field(page, "Run commands").selectOption("Deny");
    await field(page, "Setup script").fill("touch set-up");
    await expect(page.locator(".save-bar")).toContainText("3 unsaved changes. The pod keeps running.");
    await button(page, "Save").click();
    await expect(page.locator(".save-bar")).toContainText("Saved.");

    // The new script has run, so the operator has acted on the edit.
    await expect.poll(() => ns.ptyard("exec", "tuned", "--", "ls")).toBe("kept\nset-up\n");
    expect(await uidOf(ns, "pod/ws-tuned")).toBe(pod);

    await button(page, "Add a variable").click();
    await page.keyboard.insertText("COLOUR");
    await field(page, "Value of variable 1").fill("green");
    await expect(page.getByText("Saving replaces the pod, because it changes the environment.")).toBeVisible();
    await audit(page, "workspace-settings");

    await button(page, "Save").click();
    await expect(goes(page)).toContainText("Every running program ends");
    await expect(goes(page)).toContainText("All its files are lost, because it has no volume");
    await audit(page, "workspace-settings-confirm");
    expect(patches).toHaveLength(1);

    await button(page, "Save and replace the pod").click();
    await expect.poll(async () => [pod, ""].includes(await uidOf(ns, "pod/ws-tuned"))).toBe(false);
    await expect(badge(page)).toHaveText("Running", { timeout: 60_000 });
    expect(await ns.ptyard("exec", "tuned", "--", "sh", "-c", "ls; echo $TEAM $COLOUR")).toBe("set-up\nweb green\n");
    expect(patches).toEqual([
      { setup: "touch set-up", idleTimeout: "2h", agent: { permissions: { execute: "Deny" } } },
      { env: [{ name: "COLOUR", value: "green" }] },
    ]);

    await test.step("suspended, it shows its last screen, output and history", async () => {
      await ns.add("AgentSession", "tuned", { workspace: "tuned", prompt: "say Good night." });
      await ns.kubectl("wait", "agentsession/tuned", "--for=condition=Complete", "--timeout=80s");
      await ns.ptyard("run", "tuned", "echo answer-$((6 * 7))");

      await visit("tuned/split");
      await button(page, "Suspend workspace").click();
      await button(page, "Suspend").click();
      await expect(page.getByRole("heading", { name: "tuned is suspended" })).toBeVisible();
      await expect(page.getByRole("region", { name: "Last screen" })).toContainText("answer-42");
      await expect(page.getByRole("region", { name: "Output" })).toContainText("answer-42");
      await expect(page.locator(".message")).toHaveText("Good night.");
      await expect(button(page, "Send")).toHaveAccessibleDescription(/suspended/);
      await expect(page.getByText("It may be behind")).toHaveCount(0);
    });
  } finally {
    await ns.kubectl("delete", "workspace/tuned", "workspacetemplate/small", "--cascade=foreground");
  }
});

test("an edit outlasts other tabs, a reload, a refusal and another person's change", async ({ page, ns, visit }) => {
  await ns.add("Workspace", "edited", { suspend: true, idleTimeout: "1h" });
  const stored = async () => JSON.parse(await ns.kubectl("get", "workspace/edited", "-o=jsonpath={.spec}")) as object;

  try {
    await visit("edited/settings");
    await field(page, "Sleep after").fill("soon");
    await expect(field(page, "Sleep after")).toHaveAccessibleDescription(/Write it like 90s/);
    await expect(button(page, "Save")).toBeDisabled();

    await field(page, "Sleep after").fill("5ms");
    await button(page, "Save").click();
    await expect(page.getByRole("alert")).toContainText("at least a second");
    await button(page, "Dismiss").click();
    await expect(field(page, "Sleep after")).toHaveValue("5ms");

    await field(page, "Sleep after").fill("2h");
    await tab(page, "Details").click();
    await expect(tab(page, "Settings")).toHaveAccessibleName("Settings not saved");
    await page.reload();
    await tab(page, "Settings").click();
    await expect(field(page, "Sleep after")).toHaveValue("2h");

    // The other change comes after the page has last looked, and before its own arrives.
    await page.route("**/workspaces/edited?*", async (route) => {
      if (route.request().method() === "PATCH") await patchSpec(ns, "edited", { idleTimeout: "3h", image: "theirs" });
      await route.continue();
    });
    await button(page, "Save").click();
    await expect(page.getByRole("alert")).toContainText(
      "Someone else has just changed “Sleep after”. Nothing was saved",
    );
    await page.unrouteAll();
    await button(page, "Dismiss").click();

    await expect(page.getByRole("group", { name: "Conflict" })).toContainText("3h");
    await expect(field(page, "Sleep after")).toHaveValue("2h");
    await expect(field(page, "Image")).toHaveValue("theirs");
    await expect(button(page, "Save")).toBeDisabled();
    await button(page, "Go to it").click();
    await expect(field(page, "Sleep after")).toBeFocused();
    await audit(page, "workspace-settings-conflict");

    await button(page, "Keep mine").click();
    await expect(field(page, "Sleep after")).toBeFocused();
    await button(page, "Save").click();
    await expect(tab(page, "Settings")).toHaveAccessibleName("Settings");

    await field(page, "Expire after").fill("1s");
    await field(page, "At expiry").selectOption("Delete");
    await button(page, "Save").click();
    await expect(goes(page)).toContainText(/the workspace is deleted.*it can happen at once/);
    await button(page, "Cancel").click();
    await button(page, "Discard changes").click();
    await button(page, "Discard").click();
    await expect(field(page, "Expire after")).toHaveValue("");
    expect(await stored()).toEqual({ suspend: true, idleTimeout: "2h", image: "theirs" });
  } finally {
    await ns.kubectl("delete", "workspace/edited");
  }
});
