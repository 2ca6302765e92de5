import { join } from "node:path";
import { audit } from "./audit";
import { startUi } from "./cluster";
import { button, expect, terminal, test, typeLine } from "./fixtures";

test("a colleague sees one shared workspace, at the level of the share, until it is revoked", async ({
  page,
  ns,
  folder,
}) => {
  const kubeconfig = join(folder, "colleague");
  const user = await ns.addUser(kubeconfig, "colleague");
  const share = (...flags: string[]) => ns.ptyard("share", "demo", "--user", user, ...flags);
  await ns.add("Workspace", "private", { suspend: true, storage: { ephemeral: true } });
  await share("--read-only");

  const ui = await startUi(ns, kubeconfig);
  try {
    await page.goto(ui.link);
    const sidebar = page.getByRole("navigation", { name: "Main" });
    await sidebar.getByRole("link", { name: "Running demo" }).click();
    await expect(sidebar).not.toContainText("private");
    await expect(page.locator(".statusline")).toContainText("ConnectedRead-only");
    await expect(page.locator("main")).not.toContainText("Cannot follow");

    await page.locator(".xterm-screen").click();
    await page.keyboard.press("x");
    await expect(page.locator(".terminal-frame")).toContainText("read-only, so what you typed was not sent");

    const tabs = page.getByRole("navigation", { name: "Workspace" });
    await tabs.getByRole("link", { name: "Agent" }).click();
    await expect(page.getByRole("log")).toContainText("Ready.");
    await expect(page.locator("main")).toContainText("You may read this conversation, but not prompt or approve.");

    // The page that is open learns of a terminal that is shared later.
    await ns.add("Shell", "demo.shared", { workspace: "demo" });
    await share();
    await tabs.getByRole("link", { name: "Terminals" }).click();
    await page.getByRole("link", { name: "shared" }).click();
    await expect(terminal(page)).toContainText("/workspace$");
    await page.locator(".xterm-screen").click();
    await typeLine(page, "echo typed-$((6 * 7))");
    await expect(terminal(page)).toContainText("typed-42");

    // The share grants this by the workspace's name, and never a change to the workspace itself.
    await tabs.getByRole("link", { name: "Files" }).click();
    await expect(button(page, "Upload")).toBeEnabled();
    await expect(button(page, "Delete workspace")).toHaveAccessibleDescription(/You may not delete/);

    await share("--revoke");
    await expect(page.getByRole("heading", { name: `You have no access to ${ns.name}` })).toBeVisible();
    await audit(page, "no-access");
  } finally {
    ui.stop();
    await ns.kubectl("delete", "workspace/private", "shell/demo.shared", "--ignore-not-found");
  }
});
