import type { Page } from "@playwright/test";
import { audit } from "./audit";
import { button, expect, test } from "./fixtures";
import { DOMAIN } from "./preview-fixtures";

const PORT = 8123;
const SERVER = { workspace: "demo", command: ["python3", "-m", "http.server", String(PORT)], service: true };

const row = (page: Page) => page.getByRole("listitem").filter({ hasText: String(PORT) });
const previewButton = (page: Page) => button(page, `Open preview of port ${PORT}`);

test.afterEach(({ ns }) => ns.kubectl("delete", "shell/demo.web", "--ignore-not-found"));

test("ports come and go by themselves, with commands to copy", async ({ page, context, ns, visit }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const clipboard = () => page.evaluate(() => navigator.clipboard.readText());
  await visit("demo/ports");
  await expect(page.getByRole("region", { name: "Listening ports" })).not.toContainText("Loading");
  await expect(row(page)).toHaveCount(0);

  await ns.add("Shell", "demo.web", SERVER);
  await expect(row(page)).toContainText("python3");
  await expect(row(page).getByRole("link", { name: "demo.web" })).toHaveAttribute("href", /terminals\?shell=demo.web/);
  await audit(page, "workspace-ports");

  await button(page, `Copy the command to forward port ${PORT}`).click();
  await expect.poll(clipboard).toBe(`ptyard -n ${ns.name} port-forward demo ${PORT}`);
  await button(page, "Copy the command to connect").click();
  await expect.poll(clipboard).toBe(`ptyard -n ${ns.name} ssh demo`);

  await ns.kubectl("delete", "shell/demo.web");
  await expect(row(page)).toHaveCount(0);
});

test("a preview's link is made at the click, and opens the app", async ({ playwright, launchOptions, ns, ui }) => {
  await ns.add("Shell", "demo.web", SERVER);

  // The cluster has no wildcard DNS, and its certificates are from ptyard's own CA.
  const address = await ns.kubectl(
    "-n",
    "ptyard-system",
    "get",
    "service/ptyard-previews",
    "-o=jsonpath={.spec.clusterIP}",
  );
  const args = [...(launchOptions.args ?? []), `--host-resolver-rules=MAP *.${DOMAIN} ${address}`, "--no-proxy-server"];
  const browser = await playwright.chromium.launch({ ...launchOptions, args });

  try {
    const page = await browser.newPage({ ignoreHTTPSErrors: true });
    const links: string[] = [];
    page.on("request", (request) => request.url().includes("/preview/") && links.push(request.url()));
    await page.goto(ui.link);
    await page.goto(`${ui.origin}/#/workspaces/${ns.name}/demo/ports`);
    await expect(previewButton(page)).toBeEnabled();
    expect(links).toEqual([]);

    const opening = page.waitForEvent("popup");
    await previewButton(page).click();
    const preview = await opening;
    await expect(preview.getByRole("heading")).toHaveText("Directory listing for /");
    expect(await preview.evaluate(() => window.opener === null)).toBe(true);
    expect(links).toHaveLength(1);
  } finally {
    await browser.close();
  }
});
