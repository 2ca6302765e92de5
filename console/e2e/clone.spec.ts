// The Create form against tests/git-server. The tests go on from each other, in a namespace that holds nothing else.

import type { Page } from "@playwright/test";
import { audit } from "./audit";
import { Namespace, startUi, type Ui } from "./cluster";
import { button, expect, test } from "./fixtures";
import { badge, patchSpec, tab, uidOf } from "./workspace-helpers";

test.describe.configure({ mode: "serial" });

let ns: Namespace;
let ui: Ui;
let server: string;

const inServer = (...args: string[]) => ns.kubectl("-n", "ptyard-git", ...args);
const repository = () => `https://${server}/${ns.name}.git`;
const failure = (page: Page) => page.getByRole("region", { name: "Setup failure" });
const version = (workspace: string) => ns.ptyard("exec", workspace, "--", "cat", "version.txt");

async function visit(page: Page, route = "") {
  if (!page.url().startsWith(ui.origin)) await page.goto(ui.link);
  await page.goto(`${ui.origin}/#/workspaces${route && `/${ns.name}/${route}`}`);
}

async function fillIn(page: Page, fields: Record<string, string>) {
  await visit(page);
  await button(page, "New workspace").click();
  for (const [label, value] of Object.entries(fields)) await page.getByRole("dialog").getByLabel(label).fill(value);
  await page.getByLabel("No volume").check();
}

test.beforeAll(async () => {
  ns = await Namespace.create();
  ui = await startUi(ns);
  server = await inServer("get", "service/git", "-o=jsonpath={.spec.clusterIP}");
  await inServer("exec", "deploy/git", "--", "new-repo", ns.name);

  const data = JSON.parse(await inServer("get", "secret/https", "-o=jsonpath={.data}")) as Record<string, string>;
  const literal = (key: string) => `--from-literal=${key}=${Buffer.from(data[key] ?? "", "base64").toString()}`;
  await ns.kubectl("create", "secret", "generic", "right", literal("ca.crt"), literal("password"));
  await ns.kubectl("create", "secret", "generic", "wrong", literal("ca.crt"), "--from-literal=password=wrong");
});

test.afterAll(async () => {
  ui.stop();
  await ns.remove();
});

test("the Create form clones a private repository, and keeps what was typed when it refuses", async ({ page }) => {
  await fillIn(page, { Name: "cloned", Branch: "feature", Secret: "right" });
  await button(page, "Create").click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("needs a git repository");

  await page.getByLabel("Git repository").fill(repository());
  await audit(page, "workspace-create");
  await button(page, "Create").click();
  await expect(badge(page)).toHaveText("Running", { timeout: 60_000 });
  expect(await version("cloned")).toBe("feature\n");
});

test("a failed clone names its cause, leads to the log, and is not counted as running", async ({ page }) => {
  await fillIn(page, { Name: "refused", "Git repository": repository(), Secret: "wrong" });
  await button(page, "Create").click();

  await expect(failure(page)).toContainText(`${repository()} could not be cloned`, { timeout: 60_000 });
  await expect(failure(page)).toContainText("refused the credentials (unauthorized). Name a Secret");
  await failure(page).getByRole("link", { name: "Show the log" }).click();
  const log = page.getByRole("region", { name: "Setup log" });
  await expect(log).toBeFocused();
  await expect(log).toContainText("Authentication failed");
  await expect(page.locator("main")).not.toContainText("ptyard logs");
  await audit(page, "workspace-clone-failed");

  await visit(page);
  await expect(page.locator(".page-header")).toContainText("2 workspaces · 1 running · 1 failed");
  await expect(page.getByRole("link", { name: "Show the log" })).toHaveCount(1);
  await expect(page.locator("main")).not.toContainText("ptyard logs");
  await audit(page, "workspace-list");
});

test("a wrong Secret is mended with a new pod, and a wrong address without one", async ({ page }) => {
  const firstPod = await uidOf(ns, "pod/ws-refused");
  const address = page.getByLabel("Address of repository 1");
  await visit(page, "refused/terminals");
  await failure(page).getByRole("link", { name: "Open the settings" }).click();
  await expect(address).toBeInViewport();

  await address.fill(`https://${server}/absent.git`);
  await page.getByLabel("Secret of repository 1").fill("right");
  await audit(page, "workspace-settings-sources");
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toContainText("it changes the repositories' Secrets");
  await button(page, "Save and replace the pod").click();
  await expect(failure(page)).toContainText("no such repository (not found). Correct its address.", {
    timeout: 60_000,
  });
  const secondPod = await uidOf(ns, "pod/ws-refused");
  expect(secondPod).not.toBe(firstPod);

  await address.fill(repository());
  await button(page, "Save").click();
  await expect(badge(page)).toHaveText("Running");
  await expect(failure(page)).toHaveCount(0);
  expect(await version("refused")).toBe("2\n");
  expect(await uidOf(ns, "pod/ws-refused")).toBe(secondPod);
});

test("the log of a failing setup stays current, and at its end", async ({ page }) => {
  await visit(page, "cloned/terminals");
  await tab(page, "Details").click();
  const log = page.getByRole("region", { name: "Setup log" }).locator("pre");
  await expect(log).toContainText("cloning");

  await patchSpec(ns, "cloned", { setup: "seq 100; echo broken-$((6 * 7)); exit 3" });
  await expect(failure(page)).toContainText("The setup script failed");
  await expect(log).toContainText("broken-42");
  expect(await log.evaluate((it) => it.scrollTop)).toBeGreaterThan(0);
});
