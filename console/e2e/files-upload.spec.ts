import type { Locator, Page } from "@playwright/test";
import { audit } from "./audit";
import { listed } from "./files-helpers";
import { button, expect, test } from "./fixtures";

const tray = (page: Page) => page.getByRole("region", { name: "Uploads" });
const row = (page: Page, name: string): Locator => tray(page).getByRole("listitem").filter({ hasText: name });
const file = (name: string, buffer = Buffer.from(`${name};`)) => ({ name, mimeType: "text/html", buffer });

async function choose(page: Page, files: ReturnType<typeof file>[]) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(page, "Upload").click()]);
  await chooser.setFiles(files);
}

function warnsBeforeClosing(page: Page): Promise<boolean> {
  return page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
}

test("a failed upload is named and stops no other, and none overwrites unasked", async ({ page, ns, visit }) => {
  const tooLong = `long-${"x".repeat(300)}`;
  await ns.run("mkdir -p inbox/folder; printf 'old;' | tee inbox/spared >inbox/swapped");
  await visit("demo/files?path=inbox");

  await choose(
    page,
    [tooLong, "folder", "spared", "swapped", "new %#é"].map((name) => file(name)),
  );
  await expect(tray(page).getByRole("status")).toHaveText("2 failed 2 to decide 1 uploaded");
  await expect(row(page, "long-")).toContainText("Failed: File name too long");
  await expect(row(page, "A folder has this name")).toContainText("folder");
  await expect(listed(page)).toHaveText(["folder", "new %#é", "spared", "swapped"]);
  expect(await ns.run("cat inbox/s*")).toBe("old;old;");
  await audit(page, "files-uploads");

  await button(page, "Skip spared").click();
  await button(page, "Replace swapped").click();
  await expect(row(page, "swapped")).toContainText("Uploaded");
  expect(await ns.run("cat inbox/n* inbox/s*")).toBe("new %#é;old;swapped;");

  await page.setViewportSize({ width: 390, height: 844 });
  await expect.poll(() => tray(page).boundingBox()).toMatchObject({ x: 0, width: 390 });

  await button(page, "Clear finished uploads").click();
  await expect(tray(page)).toBeHidden();
});

test("an upload goes on in sight after leaving Files, and can be cancelled", async ({ page, ns, visit }) => {
  const megabyte = Buffer.alloc(2 ** 20, "x");
  await ns.run("mkdir slow");
  await visit("demo/files?path=slow");
  await expect(button(page, "Upload")).toBeEnabled();

  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Network.enable");
  const throttle = (uploadThroughput: number) =>
    devtools.send("Network.emulateNetworkConditions", {
      offline: false,
      latency: 0,
      downloadThroughput: -1,
      uploadThroughput,
    });
  await throttle(20_000);
  await choose(page, [file("wanted", megabyte), file("dropped", megabyte)]);

  await page.getByRole("link", { name: "Fleet" }).click();
  await expect(page.getByLabel("Upload of dropped")).toHaveAttribute("value", /^[1-9]/);
  expect(await warnsBeforeClosing(page)).toBe(true);
  await audit(page, "files-uploading");
  await button(page, "Cancel dropped").click();
  await expect(row(page, "dropped")).toContainText("Cancelled");

  await throttle(-1);
  await expect(row(page, "wanted")).toContainText("Uploaded, 1 MiB");
  expect(await warnsBeforeClosing(page)).toBe(false);
  await expect.poll(() => ns.run("ls -A slow; wc -c <slow/wanted")).toBe("wanted\n1048576\n");
});
