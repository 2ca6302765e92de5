// Who gets into the hosted console, and what they may do there.

import type { Page } from "@playwright/test";
import { audit } from "./audit";
import { button, terminal, typeLine } from "./fixtures";
import {
  accountPanel,
  addShell,
  authenticate,
  expect,
  expectPrompt,
  isOpen,
  openSocket,
  resourcePath,
  sessionPath,
  signIn,
  signInHeading,
  signInLink,
  statusOf,
  test,
} from "./hosted/fixtures";
import { run } from "./hosted/programs";
import { CONSOLE, NEIGHBOUR, UNTRUSTED_CONSOLE } from "./hosted/site";

const picker = (page: Page) => page.getByRole("button", { name: /^Namespace: / });
const pickerDialog = (page: Page) => page.getByRole("dialog", { name: "Switch namespace" });
const workspaceLink = (page: Page, name: string) => page.getByRole("link", { name: new RegExp(` ${name}$`) }).first();

/** Who the gateway has logged as callers of a route. */
async function callersOf(path: string): Promise<string[]> {
  const pods = ["-n", "ptyard-system", "-l", "app.kubernetes.io/name=ptyard"];
  const log = await run("kubectl", ["logs", ...pods, "--since=2m", "--tail=-1"]);

  const calls = log.split("\n").filter((line) => line.includes(`"path":"${path}"`) && line.includes('"code":101'));
  return [...new Set(calls.map((line) => (JSON.parse(line) as { user: string }).user))];
}

test("two people each have their own rights, and the gateway knows who called", async ({ page, otherPage, site }) => {
  const { red, provider } = site;
  const user = provider.addAccount("user");
  await red.kubectl("create", "rolebinding", "by-name", "--clusterrole=ptyard-use", `--user=${user.email}`);
  const viewer = provider.addAccount("viewer", { groups: ["red-viewers"] });
  const route = await addShell(site, "shared");

  await Promise.all([signIn(page, user, route), signIn(otherPage, viewer, route)]);
  await expectPrompt(page);
  await terminal(page).click({ force: true });
  await typeLine(page, "echo seen-$((6 * 7))");
  await expect(terminal(otherPage)).toContainText("seen-42");
  await expect(otherPage.locator(".statusline")).toContainText("Read-only");

  // The page offers the viewer none of this, and the cluster refuses it too.
  const attach = sessionPath(red.name, "shells/demo.shared/attach");
  const shell = resourcePath(red.name, "shells/demo.shared");
  expect(await isOpen(await openSocket(otherPage, attach))).toBe(false);
  expect(await statusOf(otherPage, shell, "DELETE")).toBe(403);
  expect(await statusOf(page, resourcePath(red.name, "workspaces/demo"), "DELETE")).toBe(403);
  expect(await statusOf(page, resourcePath(site.blue.name, "workspaces"))).toBe(403);

  await expect.poll(() => callersOf(attach)).toEqual([user.email]);
  await expect.poll(() => callersOf(sessionPath(red.name, "shells/demo.shared/log/watch"))).toContain(viewer.email);

  const cookies = await page.context().cookies(CONSOLE);
  expect(cookies).toMatchObject([{ name: "__Host-ptyard-session", httpOnly: true, secure: true }]);
  expect(await statusOf(page, shell, "DELETE")).toBe(200);
});

test("the picker leads to the namespaces that a person may see, and remembers the choice", async ({ page, site }) => {
  const { red, blue, provider } = site;
  await signIn(page, provider.addAccount("manager", { groups: ["blue-managers"] }));
  await expect(page.getByRole("heading", { name: `You have no access to ${red.name}` })).toBeVisible();
  await expect(workspaceLink(page, "demo")).toHaveCount(0);

  await picker(page).click();
  await expect(pickerDialog(page).getByRole("button", { name: blue.name })).toBeVisible();
  await audit(page, "hosted-picker");
  await pickerDialog(page).getByRole("button", { name: blue.name }).click();
  await expect(workspaceLink(page, "parked")).toBeVisible();

  await page.goto(CONSOLE);
  await expect(picker(page)).toHaveAccessibleName(`Namespace: ${blue.name}`);
  await expect(workspaceLink(page, "parked")).toBeVisible();
  expect(await statusOf(page, `/api/v1/namespaces/${blue.name}/persistentvolumeclaims`)).toBe(200);

  await picker(page).click();
  await pickerDialog(page).getByRole("textbox", { name: "Namespace" }).fill("default");
  await button(page, "Switch").click();
  await expect(page.getByRole("heading", { name: "You have no access to default" })).toBeVisible();
  await expect(workspaceLink(page, "parked")).toHaveCount(0);
  await audit(page, "hosted-no-access");
});

test("a sign-in that is refused or fails says why, and the next one works", async ({ page, site }) => {
  const account = site.provider.addAccount("unlucky", { groups: ["red-viewers"] });
  const place = `${CONSOLE}/#/spending`;
  await page.goto(place);
  await expect(signInHeading(page)).toBeVisible();
  await audit(page, "hosted-sign-in");

  await signInLink(page).click();
  await button(page, "Refuse").click();
  await expect(page.getByRole("alert")).toContainText("the provider refused: This account may not use the console");
  await audit(page, "hosted-sign-in-failed");

  site.provider.failing = true;
  try {
    await authenticate(page, account);
    await expect(page.getByRole("alert")).toContainText("the provider gave no token");
  } finally {
    site.provider.failing = false;
  }

  await page.goto(`${CONSOLE}/auth/callback?state=unknown&code=unknown`);
  await expect(page.getByRole("alert")).toContainText("began in another browser");
  expect(await statusOf(page, "/config")).toBe(401);

  await authenticate(page, account);
  await expect(accountPanel(page)).toContainText(account.email);
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expect(page).toHaveURL(place);
});

test("a client that the API server does not trust gets no session, and is told so", async ({ page, site }) => {
  await page.goto(UNTRUSTED_CONSOLE);
  await authenticate(page, site.provider.addAccount("stranger", { groups: ["red-users"] }));

  await expect(page.getByRole("alert")).toContainText("its API server must trust this issuer and client id");
  await expect(signInHeading(page)).toBeVisible();
  expect(await page.context().cookies(UNTRUSTED_CONSOLE)).toEqual([]);
});

test("a page of another origin cannot use the cookie, even from the same site", async ({ page, context, site }) => {
  const { red, provider } = site;
  await addShell(site, "guarded");
  await signIn(page, provider.addAccount("visitor", { groups: ["red-users"] }));
  const neighbour = await context.newPage();
  await neighbour.goto(NEIGHBOUR);

  for (const path of ["/live", sessionPath(red.name, "shells/demo.guarded/attach")]) {
    expect(await isOpen(await openSocket(page, path)), path).toBe(true);
    expect(await isOpen(await openSocket(neighbour, path)), path).toBe(false);
  }

  // A form needs no preflight, and its answer can be seen.
  for (const path of ["/auth/sign-out", sessionPath(red.name, "shells/demo.guarded/exec/run")]) {
    await neighbour.goto(NEIGHBOUR);
    await neighbour.setContent(`<form method="post" action="${CONSOLE}${path}"><button>Send</button></form>`);
    const [response] = await Promise.all([
      neighbour.waitForResponse(CONSOLE + path),
      button(neighbour, "Send").click(),
    ]);

    expect(await response.request().headerValue("cookie"), path).toContain("__Host-ptyard-session=");
    expect(response.status(), path).toBe(403);
    expect(await response.text(), path).toContain("answers only its own page");
  }
  expect(await statusOf(page, "/config")).toBe(200);
});
