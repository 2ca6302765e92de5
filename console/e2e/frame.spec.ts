import type { Route } from "@playwright/test";
import { audit } from "./audit";
import { Namespace, startUi } from "./cluster";
import { editor } from "./files-helpers";
import { button, expect, terminal, test } from "./fixtures";
import { tab } from "./workspace-helpers";

const RESTING = { suspend: true, storage: { ephemeral: true } };

/** Class names, which minifying keeps, that only the code of each heavy part holds. */
const HEAVY_PARTS = { terminal: "xterm-helper-textarea", editor: "cm-scroller", diff: "diff-code" };

test("the terminal, the editor and the diff viewer are not loaded until they are needed", async ({ page, ns, ui }) => {
  const scripts: Promise<string>[] = [];
  page.on("response", (response) => response.url().endsWith(".js") && scripts.push(response.text()));

  async function loadedParts() {
    const code = (await Promise.all(scripts)).join("\n");
    return Object.entries(HEAVY_PARTS).flatMap(([part, mark]) => (code.includes(mark) ? [part] : []));
  }

  await page.goto(ui.link);
  await expect(page.getByRole("heading", { name: "Fleet" })).toBeVisible();
  await page.goto(`${ui.origin}/#/tasks`);
  await expect(button(page, "New task")).toBeVisible();
  expect(await loadedParts()).toEqual([]);

  await page.goto(`${ui.origin}/#/workspaces/${ns.name}/demo/terminals`);
  await expect(terminal(page)).toBeVisible();
  expect(await loadedParts()).toEqual(["terminal"]);

  await ns.run("echo words >/workspace/lazy.txt");
  await page.goto(`${ui.origin}/#/workspaces/${ns.name}/demo/files?path=lazy.txt`);
  await expect(editor(page)).toHaveText("words");
  expect(await loadedParts()).toContain("editor");
  await ns.run("rm /workspace/lazy.txt");
});

test("the theme follows the system until it is switched", async ({ page, open }) => {
  const root = page.locator("html");
  await open("fleet");

  await page.emulateMedia({ colorScheme: "dark" });
  await expect(root).toHaveAttribute("data-theme", "dark");

  await button(page, "Use the light theme").click();
  await page.reload();
  await expect(root).toHaveAttribute("data-theme", "light");
});

test("a keyboard skips the sidebar, and a phone reaches every page through the menu", async ({ page, open }) => {
  await open("fleet");
  await expect(page.getByRole("heading", { name: "Fleet" })).toBeVisible();

  await page.keyboard.press("Tab");
  await expect(button(page, "Skip to the content")).toBeFocused();
  await page.keyboard.press("Enter");
  await page.keyboard.press("Tab");
  await expect(page.getByLabel("Filter by name")).toBeFocused();

  await test.step("another page takes the focus, and another tab does not", async () => {
    const main = page.getByRole("main");
    await page.getByRole("link", { name: /^Workspaces/ }).press("Enter");
    await expect(main).toBeFocused();

    await main.locator("a.name", { hasText: /^demo$/ }).press("Enter");
    await expect(page.locator(".xterm-helper-textarea")).toBeFocused();
    await tab(page, "Details").press("Enter");
    await expect(tab(page, "Details")).toHaveAttribute("aria-current", "page");
    await expect(tab(page, "Details")).toBeFocused();

    await open("fleet");
    await expect(main).toBeFocused();
  });

  await page.setViewportSize({ width: 390, height: 844 });
  const menu = page.getByRole("navigation", { name: "Main" });
  for (const name of ["Tasks", "Workspaces", "Spending", "Volumes", "Fleet"]) {
    await button(page, "Menu").click();
    await menu.getByRole("link", { name }).click();
    await expect(page.getByRole("heading", { level: 1 })).toContainText(name, { ignoreCase: true });
    await expect(menu).toBeHidden();
  }

  await button(page, "Menu").click();
  await audit(page, "menu");
});

test("a dialog keeps its text through Escape, a failure and an update, and returns the focus", async ({
  page,
  ns,
  open,
}) => {
  const opener = button(page, "Add a workspace");
  const dialog = page.getByRole("dialog");
  const name = dialog.getByLabel("Name", { exact: true });
  await open("fleet");

  await opener.click();
  await page.keyboard.press("Escape");
  await expect(dialog).toBeHidden();
  await expect(opener).toBeFocused();

  await opener.press("Enter");
  await name.fill("demo");
  await dialog.getByLabel("Image").fill("typed:with-care");
  for (let presses = 0; presses < 3; presses++) await page.keyboard.press("Escape");
  await expect(dialog).toContainText("discard what you typed, choose Cancel");

  await button(page, "Create").click();
  await expect(dialog.getByRole("alert")).toContainText("already");
  await expect(button(page, "Create")).toBeFocused();

  await test.step("and comes back if it was closed while its action was under way", async () => {
    const held = new Promise<Route>((resolve) => void page.route(/\/workspaces(\?|$)/, resolve, { times: 1 }));
    await button(page, "Create").click();
    await dialog.getByRole("button", { name: "Close" }).click();
    await expect(dialog).toBeHidden();
    await (await held).continue();
    await expect(dialog.getByRole("alert")).toContainText("already");
    await expect(dialog).toBeFocused();
  });

  await ns.add("Workspace", "behind-the-dialog", RESTING);
  await expect(page.locator(".sidebar")).toContainText("behind-the-dialog");
  await ns.kubectl("delete", "workspace/behind-the-dialog");
  await expect(name).toHaveValue("demo");
  await expect(dialog.getByLabel("Image")).toHaveValue("typed:with-care");
  await audit(page, "dialog-failure");

  await button(page, "Cancel").click();
  await expect(opener).toBeFocused();
});

test("a dialog that was closed while busy is not taken for another page's", async ({ page, open }) => {
  const dialog = page.getByRole("dialog");
  const name = dialog.getByLabel("Name", { exact: true });
  const held = new Promise<Route>((resolve) => void page.route(/\/workspaces(\?|$)/, resolve, { times: 1 }));
  await open("fleet");

  await button(page, "Add a workspace").click();
  await name.fill("demo");
  await button(page, "Create").click();
  await dialog.getByRole("button", { name: "Close" }).click();
  await expect(dialog).toBeHidden();

  await open("tasks");
  await expect(button(page, "New task")).toBeVisible();
  await button(page, "Add a workspace").click();
  await expect(name).not.toHaveValue("demo");
  await button(page, "Cancel").click();

  await (await held).continue();
  await expect(dialog.getByRole("alert")).toContainText("already");
  await expect(name).toHaveValue("demo");
});

test("with -A a namespace can be picked, is remembered, and gives way to a link", async ({ page, ns, open }) => {
  const other = await Namespace.create();
  const ui = await startUi(ns, undefined, ["-A"]);
  const sidebar = page.getByRole("navigation", { name: "Main" });

  try {
    await other.add("Workspace", "far-away", RESTING);
    await page.goto(ui.link);
    await button(page, "Namespace: All namespaces").click();
    await expect(button(page, other.name)).toBeVisible();
    await audit(page, "namespace-picker");

    await page.getByRole("textbox", { name: "Namespace" }).fill(other.name.slice(0, -1));
    await button(page, other.name).click();
    await expect(sidebar).toContainText("far-away");
    await expect(sidebar).not.toContainText("demo");

    await page.reload();
    await expect(button(page, `Namespace: ${other.name}`)).toBeVisible();

    await page.goto(`${ui.origin}/#/workspaces/${ns.name}/demo/details`);
    await expect(page.getByRole("heading", { name: "demo", exact: true })).toBeVisible();
    await expect(sidebar).not.toContainText("far-away");

    await button(page, `Namespace: ${ns.name}`).click();
    await page.getByRole("textbox", { name: "Namespace" }).fill(other.name);
    await button(page, "Switch").click();
    await expect(page).toHaveURL(/#\/workspaces$/);
    await expect(page.locator("main")).toContainText("far-away");

    await open(`workspaces/${other.name}/far-away`);
    await expect(page.getByRole("heading", { name: `This link leads to the namespace ${other.name}` })).toBeVisible();
  } finally {
    ui.stop();
    await other.remove();
  }
});
