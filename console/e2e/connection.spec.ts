import { join } from "node:path";
import type { Page } from "@playwright/test";
import { limits } from "../src/state/limits";
import { audit } from "./audit";
import { startUi } from "./cluster";
import { button, expect, terminal, test, typeLine } from "./fixtures";
import { Relay } from "./relay";

const RESTING = { suspend: true, storage: { ephemeral: true } };

const connection = (page: Page) => page.getByRole("status", { name: "Connection" });

/** The controls of the page that lie under a toast. */
function coveredControls(page: Page): Promise<string[]> {
  return page.evaluate(() => {
    const toast = document.querySelector(".toast")!.getBoundingClientRect();
    const controls = [...document.querySelectorAll("button, a, input, textarea")];

    const isCovered = (control: Element) => {
      const { left, right, top, bottom } = control.getBoundingClientRect();
      return left < toast.right && right > toast.left && top < toast.bottom && bottom > toast.top;
    };
    return controls.filter((it) => !it.closest(".toast") && isCovered(it)).map((it) => it.outerHTML);
  });
}

test("a cut between the console and the cluster is shown, and loses nothing typed", async ({ page, ns, folder }) => {
  const kubeconfig = join(folder, "relayed");
  const relay = await Relay.start(ns, kubeconfig);
  const ui = await startUi(ns, kubeconfig);
  const statusline = page.locator(".statusline");
  const dialog = page.getByRole("dialog");

  try {
    await ns.add("Shell", "demo.cut", { workspace: "demo" });
    await ns.add("AgentSession", "demo.cut", { workspace: "demo" });
    await page.goto(ui.link);
    await page.goto(`${ui.origin}/#/workspaces/${ns.name}/demo/split?shell=demo.cut&agent=demo.cut`);
    await expect(terminal(page)).toContainText("/workspace$");
    await expect(connection(page)).toHaveText("Connected");
    await expect(button(page, "New terminal")).toBeEnabled();

    await test.step("while connections are frozen", async () => {
      relay.freeze();
      await page.locator(".xterm-screen").click();
      await typeLine(page, "echo unnoticed >>/tmp/cut");
      await page.getByLabel("Prompt").fill("A prompt that is not sent yet");
      await ns.add("Workspace", "meanwhile", RESTING);

      await expect(connection(page)).toHaveText("Cluster unreachable");
      await expect(page.locator("main")).toContainText("The cluster cannot be reached");
      await expect(statusline).toContainText("Frozen");
      await expect(page.locator(".terminal-frame")).toContainText("this screen is not current");
      await audit(page, "cut");

      await page.locator(".xterm-screen").click();
      await typeLine(page, "echo noticed >>/tmp/cut");
      await button(page, "New terminal").click();
      await dialog.getByLabel("Name").fill("after-cut");
      await button(page, "Open").click();
      await expect(dialog).toContainText("not known yet whether this has happened");
    });

    await test.step("once they are reset", async () => {
      relay.reset();
      await expect(dialog.getByRole("alert")).toBeVisible();
      await expect(dialog.getByLabel("Name")).toHaveValue("after-cut");
      await expect(statusline).not.toContainText("Connected");
      await expect(page.locator(".sidebar")).not.toContainText("meanwhile");
    });

    await test.step("after the cut", async () => {
      relay.restore();
      await expect(connection(page)).toHaveText("Connected");
      await expect(page.locator(".sidebar")).toContainText("meanwhile");
      await expect(page.locator("main")).not.toContainText(/cannot be reached|Cannot follow/);
      await expect(statusline).toContainText("Connected");
      await expect(terminal(page)).toContainText("echo noticed");
      await expect.poll(() => ns.run("cat /tmp/cut")).toBe("unnoticed\nnoticed\n");

      await button(page, "Open").click();
      await expect(page).toHaveURL(/shell=demo\.after-cut/);
      await expect(page.getByLabel("Prompt")).toHaveValue("A prompt that is not sent yet");
    });
  } finally {
    ui.stop();
    relay.stop();
    const made = ["shell/demo.cut", "shell/demo.after-cut", "agentsession/demo.cut", "workspace/meanwhile"];
    await ns.kubectl("delete", ...made, "--ignore-not-found");
  }
});

test("a server that freezes is noticed, and the toast of a failed action covers nothing", async ({ page, ns }) => {
  const ui = await startUi(ns);

  try {
    await ns.add("Workspace", "paused", RESTING);
    await page.clock.install();
    await page.goto(ui.link);
    await page.goto(`${ui.origin}/#/workspaces/${ns.name}/paused/terminals`);
    await expect(button(page, "Resume")).toBeEnabled();
    await expect(connection(page)).toHaveText("Connected");

    // A frame that was already on its way would start the wait again.
    ui.freeze();
    await expect(async () => {
      await page.clock.fastForward(limits.heartbeatDeadlineMs);
      expect(await connection(page).textContent()).toBe("Not connected");
    }).toPass();
    await expect(page.locator("main")).toContainText("No answer from ptyard ui");

    ui.thaw();
    await expect(connection(page)).toHaveText("Connected");

    ui.stop();
    await expect(connection(page)).toHaveText("Not connected");
    await button(page, "Resume").click();
    await expect(page.getByRole("alert")).toContainText("Could not start paused");
    await audit(page, "toast");

    expect(await coveredControls(page)).toEqual([]);
    await page.setViewportSize({ width: 390, height: 844 });
    expect(await coveredControls(page)).toEqual([]);

    await button(page, "Dismiss").click();
    await expect(page.getByRole("alert")).toHaveCount(0);
  } finally {
    ui.stop();
    await ns.kubectl("delete", "workspace/paused");
  }
});
