// How a session of the hosted console lasts, and how it ends.

import { audit } from "./audit";
import { button, terminal, typeLine } from "./fixtures";
import {
  accountPanel,
  addShell,
  answerProvider,
  authenticate,
  endedDialog,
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
import { CONSOLE } from "./hosted/site";

/** The console refreshes a token with a third of its life left, which must be enough on a busy machine. */
const SHORT_SECONDS = 9;

test("a token is refreshed under an open terminal, until the grant is revoked", async ({ page, otherPage, site }) => {
  const { red, blue, provider } = site;
  const account = provider.addAccount("refreshed", { groups: ["red-users"], tokenSeconds: SHORT_SECONDS });
  const route = await addShell(site, "lasting");
  const attach = sessionPath(red.name, "shells/demo.lasting/attach");
  const attachments: string[] = [];
  page.on("websocket", (socket) => socket.url().includes(attach) && attachments.push(socket.url()));

  // Its token is the younger one, so its end shows that the first token of `account` has expired too.
  const brief = provider.addAccount("brief", {
    groups: ["red-viewers"],
    tokenSeconds: SHORT_SECONDS,
    refreshable: false,
  });
  await signIn(page, account, route);
  await signIn(otherPage, brief);
  await expectPrompt(page);
  expect(await statusOf(page, resourcePath(blue.name, "workspaces"))).toBe(403);

  await test.step("calls carry the new token, and so its new groups", async () => {
    account.groups = ["red-users", "blue-managers"];
    await expect.poll(() => statusOf(page, resourcePath(blue.name, "workspaces")), { intervals: [500] }).toBe(200);
  });

  await test.step("a session with no refresh token ends with its token, and this one goes on", async () => {
    await expect(endedDialog(otherPage)).toBeVisible();
    expect(await statusOf(otherPage, "/config")).toBe(401);

    await terminal(page).click({ force: true });
    await typeLine(page, "echo alive-$((6 * 7))");
    await expect(terminal(page)).toContainText("alive-42");
    expect(attachments).toHaveLength(1);
  });

  const place = `${CONSOLE}/#/workspaces/${red.name}/demo/agent?agent=demo`;
  const draft = "A prompt that is not finished";

  await test.step("a revoked grant ends the session and closes its sockets", async () => {
    await page.goto(place);
    await page.getByRole("textbox", { name: "Prompt" }).fill(draft);
    const socket = await openSocket(page, attach);
    expect(await isOpen(socket)).toBe(true);

    await provider.revoke(account);
    await expect(endedDialog(page)).toBeVisible();
    await expect.poll(() => isOpen(socket)).toBe(false);
    await audit(page, "hosted-session-ended");
  });

  await test.step("a new sign-in comes back to the place and the draft", async () => {
    await authenticate(page, account);
    await expect(page.getByRole("textbox", { name: "Prompt" })).toHaveValue(draft);
    await expect(page).toHaveURL(place);
  });
});

test("signing out closes every terminal of the session, and only of it", async ({ page, context, otherPage, site }) => {
  const account = site.provider.addAccount("leaving", { groups: ["red-users"] });
  const route = await addShell(site, "leaving");
  const attach = sessionPath(site.red.name, "shells/demo.leaving/attach");
  await Promise.all([signIn(page, account, route), signIn(otherPage, account, route)]);
  await expectPrompt(page);

  const secondTab = await context.newPage();
  await secondTab.goto(`${CONSOLE}/#/${route}`);
  await expectPrompt(secondTab);

  // This tab has the console's origin and none of its code, so only the server can close these.
  const bareTab = await context.newPage();
  await bareTab.goto(`${CONSOLE}/healthz`);
  const sockets = [await openSocket(bareTab, attach), await openSocket(bareTab, "/live")];
  const ofOtherSession = await openSocket(otherPage, attach);
  const oldCookies = await context.cookies(CONSOLE);
  expect(await Promise.all(sockets.map(isOpen))).toEqual([true, true]);

  await accountPanel(page).getByRole("button", { name: "Sign out" }).click();

  for (const tab of [page, secondTab]) {
    await expect(signInHeading(tab)).toBeVisible();
    await expect(terminal(tab)).toHaveCount(0);
  }
  await expect.poll(() => Promise.all(sockets.map(isOpen))).toEqual([false, false]);
  expect(await isOpen(ofOtherSession)).toBe(true);
  expect(await statusOf(otherPage, "/config")).toBe(200);

  await context.addCookies(oldCookies);
  expect(await statusOf(bareTab, "/config")).toBe(401);
  expect(await isOpen(await openSocket(bareTab, attach))).toBe(false);

  // The provider remembers this browser, and must not let the next person in under the same name.
  await signInLink(page).click();
  await expect(button(page, "Continue")).toBeVisible();
  expect(site.provider.lastPrompt).toContain("login");
});

test("a lost group ends the session, and an open form outlasts the new sign-in", async ({ page, context, site }) => {
  const groups = ["red-users", "blue-managers"];
  const account = site.provider.addAccount("demoted", { groups, tokenSeconds: SHORT_SECONDS });
  await signIn(page, account, await addShell(site, "demoted"));
  await expectPrompt(page);
  const socket = await openSocket(page, sessionPath(site.red.name, "shells/demo.demoted/attach"));
  const name = page.getByRole("dialog", { name: "New terminal" }).getByRole("textbox", { name: "Name" });
  await button(page, "New terminal").click();
  await name.fill("half-typed");
  expect(await isOpen(socket)).toBe(true);

  account.groups = ["red-users"];
  await expect(endedDialog(page)).toContainText("opens in a new one");
  await expect.poll(() => isOpen(socket)).toBe(false);

  const [newTab] = await Promise.all([context.waitForEvent("page"), signInLink(page).click()]);
  await answerProvider(newTab, account);
  await expect(accountPanel(newTab)).toContainText(account.email);
  await newTab.close();

  await expect(endedDialog(page)).toBeHidden();
  await expect(name).toHaveValue("half-typed");
});

test("a draft waits for its author, and the next person at the browser does not see it", async ({ page, site }) => {
  const author = site.provider.addAccount("author", { groups: ["red-users"] });
  const next = site.provider.addAccount("next", { groups: ["red-users"] });
  const route = `workspaces/${site.red.name}/demo/agent?agent=demo`;
  const prompt = page.getByRole("textbox", { name: "Prompt" });
  const confirmation = page.getByRole("dialog", { name: "Sign out?" });

  await signIn(page, author, route);
  await prompt.fill("Only for its author");
  await button(page, "Sign out").click();
  await expect(confirmation).toContainText("drafts that you have not sent");
  await audit(page, "hosted-sign-out");
  await confirmation.getByRole("button", { name: "Sign out" }).click();
  await expect(signInHeading(page)).toBeVisible();

  await signIn(page, next, route);
  await expect(prompt).toHaveValue("");
  await button(page, "Sign out").click();
  await expect(signInHeading(page)).toBeVisible();

  await signIn(page, author, route);
  await expect(prompt).toHaveValue("Only for its author");
});
