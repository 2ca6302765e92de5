import type { Page } from "@playwright/test";
import { audit } from "./audit";
import { startUi } from "./cluster";
import { button, expect, terminal, test } from "./fixtures";
import { badge, goes, patchSpec, stays, tab, uidOf } from "./workspace-helpers";

/** It shows once the claims have been read. */
const listing = (page: Page) =>
  page.getByRole("heading", { name: "No retained volumes" }).or(page.locator(".volume-list"));

test("a volume outlasts a restart and a deletion as the dialogs say, is listed, and is used again", async ({
  page,
  ns,
  open,
  visit,
}) => {
  test.slow();
  await ns.add("Workspace", "keeper", { storage: { size: "1Gi" } });
  const volume = page.getByRole("listitem").filter({ hasText: "ws-keeper" });

  try {
    await ns.ptyard("exec", "keeper", "--", "touch", "notes.txt");
    await open("volumes");
    await expect(listing(page)).toBeVisible();
    await expect(volume).toHaveCount(0);

    await visit("keeper/terminals");
    await expect(terminal(page)).toContainText("/workspace$");
    const pane = await page.getByRole("region", { name: "Terminal", exact: true }).elementHandle();
    const pod = await uidOf(ns, "pod/ws-keeper");
    await tab(page, "Side by side").click();

    for (const action of ["Suspend", "Restart"]) {
      await button(page, `${action} workspace`).click();
      await expect(stays(page)).toContainText("stay on the volume ws-keeper");
      await expect(goes(page)).toContainText("Every running program ends");
      await expect(goes(page)).not.toContainText("All its files");
      await button(page, action === "Restart" ? action : "Cancel").click();
    }
    await expect.poll(async () => [pod, ""].includes(await uidOf(ns, "pod/ws-keeper"))).toBe(false);
    await expect(badge(page)).toHaveText("Running", { timeout: 60_000 });
    expect(await pane?.evaluate((it) => it.isConnected), "the terminal's pane was never remounted").toBe(true);

    await test.step("the settings refuse to shrink it, and tell of the cluster's refusal", async () => {
      const size = page.getByLabel("Volume size");
      const refusal = page.getByText("The volume could not be resized. The claim keeps its size");
      await patchSpec(ns, "keeper", { storage: { size: "100Mi" } });
      await tab(page, "Settings").click();
      await expect(refusal).toBeVisible();

      await size.fill("512Mi");
      await expect(size).toHaveAccessibleDescription(/has 1Gi and cannot shrink to 512Mi/);
      await expect(button(page, "Save")).toBeDisabled();

      await size.fill("1Gi");
      await button(page, "Save").click();
      await expect(refusal).toBeHidden();
    });

    await button(page, "Delete workspace").click();
    await expect(stays(page)).toContainText("The volume ws-keeper stays");
    await expect(goes(page)).not.toContainText("files");
    await button(page, "Delete").click();
    await expect(page.getByRole("heading", { name: "Workspaces", level: 1 })).toBeVisible();

    await open("volumes");
    await expect(volume).toContainText(/1Gi · made .*(ago|just now) for keeper/);
    await audit(page, "volumes");
    const command = (await volume.locator("code").innerText()).split(" ");
    expect(command[0]).toBe("kubectl");
    expect(await ns.kubectl(...command.slice(1), "--dry-run=server")).toContain('"ws-keeper" deleted');

    const claim = await uidOf(ns, "pvc/ws-keeper");
    await volume.getByRole("button", { name: "Use again" }).click();
    await button(page, "Create").click();
    await expect(badge(page)).toHaveText("Running", { timeout: 60_000 });
    expect(await ns.ptyard("exec", "keeper", "--", "ls")).toBe("notes.txt\n");
    expect(await uidOf(ns, "pvc/ws-keeper")).toBe(claim);
  } finally {
    await ns.kubectl("delete", "workspace/keeper", "pvc/ws-keeper", "--ignore-not-found", "--wait=false");
  }
});

test("the delete dialog warns of a volume that the operator has not let go of", async ({ page, ns, visit }) => {
  await ns.add("Workspace", "stuck", { image: "Not An Image", storage: { size: "1Gi", whenDeleted: "Delete" } });

  try {
    await ns.phase("workspace/stuck", "Failed");
    await visit("stuck/terminals");
    await expect(page.getByRole("heading", { name: "This workspace cannot start" })).toBeVisible();

    // With a budget and no broker the spec is invalid, and none of it is applied.
    await patchSpec(ns, "stuck", { storage: { whenDeleted: "Retain" }, budget: { tokens: 1 } });
    await visit("stuck/details");
    await button(page, "Delete workspace").click();
    await expect(goes(page)).toContainText("The volume ws-stuck, with all its files, because it is still marked to go");
    await button(page, "Delete").click();
    await expect.poll(() => uidOf(ns, "pvc/ws-stuck")).toBe("");
  } finally {
    await ns.kubectl("delete", "workspace/stuck", "--ignore-not-found");
  }
});

test("with all namespaces shown, the volumes and a new workspace each ask for one", async ({ page, ns }) => {
  const ui = await startUi(ns, undefined, ["-A"]);

  try {
    await page.goto(ui.link);
    await page.goto(`${ui.origin}/#/volumes`);
    await page.getByLabel("Namespace of the volumes").selectOption(ns.name);
    await expect(page.locator(".page-header")).toContainText(`in ${ns.name}`);
    await expect(listing(page)).toBeVisible();

    await button(page, "Add a workspace").click();
    await page.getByLabel("Name", { exact: true }).fill("demo");
    await page.getByRole("dialog").getByLabel("Namespace").fill(ns.name);
    await button(page, "Create").click();
    await expect(page.getByRole("dialog").getByRole("alert")).toContainText("A workspace is already named demo");
  } finally {
    ui.stop();
  }
});

test("a person who may not list claims is told so", async ({ page, openAs }) => {
  await openAs("view", "volumes");
  await expect(page.getByRole("heading", { name: "You may not see retained volumes" })).toBeVisible();
  await expect(page.locator("main")).toContainText("the right to list PersistentVolumeClaims");
});
