import { opencodeSpec } from "./cluster";
import { button, expect, terminal, test } from "./fixtures";

test("a new workspace sleeps through being looked at, wakes on request, and is deleted", async ({ page, ns, ui }) => {
  const workspace = { idleTimeout: "1s", storage: { size: "1Gi", whenDeleted: "Delete" } };
  await ns.add("WorkspaceTemplate", "drowsy", { workspace });
  await page.goto(ui.link);
  await button(page, "Add a workspace").click();
  await page.getByRole("dialog").getByLabel("Name").fill("nap");
  await page.getByLabel("Template").selectOption("drowsy");
  await button(page, "Create").click();
  const asleep = page.getByRole("heading", { name: "nap is asleep" });
  await expect(asleep).toBeVisible({ timeout: 60_000 });

  const calls: string[] = [];
  page.on("request", (request) => calls.push(request.url()));
  page.on("websocket", (socket) => calls.push(socket.url()));
  for (const tab of ["Details", "Agent", "Recordings", "Files", "Terminals"]) {
    const link = page.getByRole("link", { name: tab, exact: true });
    await link.click();
    await expect(link).toHaveAttribute("aria-current", "page");
  }
  await page.reload();
  await expect(asleep).toBeVisible();
  const isRead = (url: string) => /\/log(\/(screen|setup|agent))?$/.test(url);
  expect(calls.filter((url) => url.includes("/apis/") && !isRead(url))).toEqual([]);
  expect(await ns.kubectl("get", "workspace/nap", "-o=jsonpath={.metadata.annotations}")).not.toContain("wakeAt");

  await ns.kubectl("patch", "workspace/nap", "--type=merge", '-p={"spec":{"idleTimeout":"1h"}}');
  await button(page, "Wake").click();
  await expect(terminal(page)).toContainText("/workspace$");

  await button(page, "Delete workspace").click();
  await button(page, "Delete").click();
  await expect(page.locator("tbody .name")).toHaveText(["demo"]);
});

test("a suspended workspace shows its last screen, output and history from the archive", async ({
  page,
  ns,
  visit,
}) => {
  await ns.add("Workspace", "night", { ...(await opencodeSpec()), storage: { ephemeral: true } });
  try {
    await ns.add("AgentSession", "night", { workspace: "night", prompt: "say Good night." });
    await ns.kubectl("wait", "agentsession/night", "--for=condition=Complete", "--timeout=80s");
    await ns.ptyard("run", "night", "echo answer-$((6 * 7))");
    await ns.ptyard("suspend", "night");

    await visit("night/split");
    await expect(page.getByRole("heading", { name: "night is suspended" })).toBeVisible();
    await expect(page.getByRole("region", { name: "Last screen" })).toContainText("answer-42");
    await expect(page.getByRole("region", { name: "Output" })).toContainText("answer-42");
    await expect(page.locator(".message")).toHaveText("Good night.");
    await expect(page.getByLabel("Prompt")).toHaveCount(0);
    await expect(page.getByText("It may be behind")).toHaveCount(0);
  } finally {
    await ns.kubectl("delete", "workspace/night", "--cascade=foreground");
  }
});

test("the theme follows the system until it is switched, and a phone needs no sideways scrolling", async ({
  page,
  visit,
}) => {
  const root = page.locator("html");
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(root).toHaveAttribute("data-theme", "dark");
  await button(page, "Use the light theme").click();
  await page.reload();
  await expect(root).toHaveAttribute("data-theme", "light");

  await page.setViewportSize({ width: 390, height: 800 });
  await visit("demo/split");
  await expect(terminal(page)).toContainText("/workspace$");
  expect(await root.evaluate((it) => it.scrollWidth)).toBe(390);
});
