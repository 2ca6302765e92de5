import { get } from "node:http";
import type { Locator, Page } from "@playwright/test";
import { audit } from "./audit";
import { button, expect, terminal, test } from "./fixtures";

/** The status of a GET. A browser would not send most of these headers. */
function status(url: string, headers: Record<string, string>) {
  return new Promise((resolve, reject) => {
    const request = get(url, { headers, agent: false }).on("error", reject);
    for (const event of ["response", "upgrade"] as const) {
      request.on(event, (response: { statusCode?: number; destroy(): void }) => {
        resolve(response.statusCode);
        response.destroy();
      });
    }
  });
}

test("the server wants its token, its own Host and its own Origin", async ({ ui, ns }) => {
  const wrong = "0".repeat(ui.token.length);
  const foreign: Record<string, string>[] = [
    { Host: `example.invalid:${new URL(ui.origin).port}` },
    { Origin: "https://example.invalid" },
    { Origin: "http://127.0.0.1:1" },
    { Origin: "null" },
  ];
  const bearer = (token: string) => ({ Authorization: `Bearer ${token}` });
  const upgrade = (token: string) => ({
    Connection: "Upgrade",
    Upgrade: "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    "Sec-WebSocket-Protocol": `v1.ptyard.dev, token.ptyard.dev.${token}`,
  });
  const shell = `/apis/connect.ptyard.dev/v1alpha1/namespaces/${ns.name}/shells/demo`;
  const routes = [
    ["/config", bearer, 200],
    [`/apis/ptyard.dev/v1alpha1/namespaces/${ns.name}/workspaces`, bearer, 200],
    [`${shell}/log/screen`, bearer, 200],
    [`${shell}/attach`, upgrade, 101],
    ["/live", upgrade, 101],
  ] as const;
  for (const [path, present, success] of routes) {
    const url = ui.origin + path;
    expect(await status(url, { ...present(ui.token), Origin: ui.origin }), path).toBe(success);
    expect(await status(url, {}), path).toBe(401);
    expect(await status(url, present(wrong)), path).toBe(401);
    for (const header of foreign) expect(await status(url, { ...present(ui.token), ...header }), path).toBe(403);
  }
});

test("the page asks for the link, then keeps its token out of the address and of cookies", async ({ page, ui }) => {
  const locked = page.getByRole("heading", { name: "Open the link that ptyard ui printed" });
  await page.goto(ui.origin);
  await expect(locked).toBeVisible();
  await audit(page, "locked-out");

  await page.goto(ui.link);
  await expect(page.getByRole("heading", { name: "Fleet" })).toBeVisible();
  expect(page.url()).not.toContain(ui.token);
  expect(await page.context().cookies()).toEqual([]);
});

/** Presses a control by keyboard and by pointer. Each must say why not, and neither may ask for a confirmation. */
async function expectRefusal(page: Page, control: Locator, reason: RegExp) {
  await expect(control).toHaveAccessibleDescription(reason);
  await expect(control).toBeDisabled();

  await control.press("Enter");
  await expect(page.getByRole("tooltip")).toHaveText(reason);
  await control.blur();

  await control.click({ force: true });
  await expect(page.getByRole("tooltip")).toHaveText(reason);
  await expect(page.getByRole("dialog")).toHaveCount(0);
  await expect(page.getByRole("alert")).toHaveCount(0);
  await control.blur();
  await page.mouse.move(0, 0);
}

test("controls follow each role's rights, and say why", async ({ page, ns, visitAs }) => {
  const writes: string[] = [];
  page.on("request", (request) => {
    const isWrite = request.method() !== "GET" && !request.url().endsWith("/selfsubjectaccessreviews");
    if (isWrite) writes.push(`${request.method()} ${request.url()}`);
  });

  await ns.add("Workspace", "dozing", { idleTimeout: "1s", storage: { size: "1Gi", whenDeleted: "Delete" } });
  try {
    await visitAs("view", "demo/terminals");
    await expect(page.locator(".statusline")).toContainText("ConnectedRead-only");
    await ns.ptyard("run", "demo", "echo seen-$((6 * 7))");
    await expect(terminal(page)).toContainText("seen-42");

    await expectRefusal(page, button(page, "Suspend workspace"), /You may not change this workspace/);
    await expectRefusal(page, button(page, "Delete workspace"), /You may not delete this workspace/);
    await expectRefusal(page, button(page, "Add a workspace"), /You may not create workspaces/);
    await button(page, "Delete workspace").focus();
    await audit(page, "view-role");

    await visitAs("view", "demo/files");
    await expectRefusal(page, button(page, "Upload"), /You may not .* workspaces\/proxy/);

    await ns.phase("workspace/dozing", "Sleeping");
    await visitAs("view", "dozing/terminals");
    await expectRefusal(page, button(page, "Wake"), /You may not change this workspace/);
    expect(writes).toEqual([]);

    await visitAs("use", "demo/files");
    await expect(button(page, "Upload")).toBeEnabled();
    await expectRefusal(page, button(page, "Suspend workspace"), /You may not change this workspace/);

    await visitAs("use", "dozing/terminals");
    await button(page, "Wake").click();
    await expect(page.getByRole("heading", { name: "dozing is asleep" })).toBeHidden();
  } finally {
    await ns.kubectl("delete", "workspace/dozing");
  }
});
