import { test as base, expect, type BrowserContext, type JSHandle, type Locator, type Page } from "@playwright/test";
import { button, terminal } from "../fixtures";
import type { Account } from "./provider";
import { CONSOLE, withSite, type Site } from "./site";

export { expect };

interface Fixtures {
  /** A page in another browser profile, for a second person. */
  otherPage: Page;
}

export const test = base.extend<Fixtures, { site: Site }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  site: [({}, use) => withSite(use), { scope: "worker", timeout: 180_000 }],

  launchOptions: [
    async ({ launchOptions, site }, use) => {
      const args = [...(launchOptions.args ?? []), "--no-proxy-server", `--host-resolver-rules=${site.hostRules}`];
      await use({ ...launchOptions, args });
    },
    { scope: "worker" },
  ],

  // The site's authority is new at each run.
  ignoreHTTPSErrors: true,

  context: ({ context }, use) => expectNoOffence(context, () => use(context)),

  otherPage: async ({ browser }, use) => {
    const context = await browser.newContext();
    await expectNoOffence(context, async () => use(await context.newPage()));
    await context.close();
  },
});

/** No page may throw or break the console's Content Security Policy. */
async function expectNoOffence(context: BrowserContext, during: () => Promise<void>): Promise<void> {
  const offences: string[] = [];
  context.on("weberror", (error) => offences.push(`threw ${error.error().stack}`));
  context.on("console", (line) => {
    if (/Content.Security.Policy/i.test(line.text())) offences.push(line.text());
  });

  await during();
  expect(offences).toEqual([]);
}

export const signInHeading = (page: Page): Locator => page.getByRole("heading", { name: "Sign in to ptyard" });
export const signInLink = (page: Page): Locator => page.getByRole("link", { name: "Sign in", exact: true });
export const accountPanel = (page: Page): Locator => page.getByRole("region", { name: "Account" });
export const endedDialog = (page: Page): Locator => page.getByRole("dialog", { name: "Your session has ended" });

export async function answerProvider(page: Page, account: Account): Promise<void> {
  await page.getByLabel("Email").fill(account.email);
  await button(page, "Continue").click();
}

/** Follows the page's link to the provider, and answers its form. */
export async function authenticate(page: Page, account: Account): Promise<void> {
  await signInLink(page).click();
  await answerProvider(page, account);
}

/** Opens a route, such as `tasks`, and signs in there. */
export async function signIn(page: Page, account: Account, route = "workspaces"): Promise<void> {
  await page.goto(`${CONSOLE}/#/${route}`);
  await authenticate(page, account);
  await expect(accountPanel(page)).toContainText(account.email);
}

/** Makes a Shell in `demo`, and gives the route that shows it. */
export async function addShell(site: Site, name: string): Promise<string> {
  await site.red.add("Shell", `demo.${name}`, { workspace: "demo" });
  return `workspaces/${site.red.name}/demo/terminals?shell=demo.${name}`;
}

export async function expectPrompt(page: Page): Promise<void> {
  await expect(terminal(page)).toContainText("/workspace$");
}

/** The status of a call that the page's own code might make. */
export function statusOf(page: Page, path: string, method = "GET"): Promise<number> {
  return page.evaluate(async ([path, method]) => (await fetch(path, { method })).status, [path, method] as const);
}

export function resourcePath(namespace: string, rest: string): string {
  return `/apis/ptyard.dev/v1alpha1/namespaces/${namespace}/${rest}`;
}

export function sessionPath(namespace: string, rest: string): string {
  return `/apis/connect.ptyard.dev/v1alpha1/namespaces/${namespace}/${rest}`;
}

/** Opens a WebSocket to the console that no code closes, and gives it once it has had a message or has closed. */
export function openSocket(page: Page, path: string): Promise<JSHandle<WebSocket>> {
  return page.evaluateHandle(
    (url) =>
      new Promise<WebSocket>((resolve) => {
        const socket = new WebSocket(url, "v1.ptyard.dev");
        socket.addEventListener("message", () => resolve(socket));
        socket.addEventListener("close", () => resolve(socket));
      }),
    CONSOLE.replace("https:", "wss:") + path,
  );
}

export function isOpen(socket: JSHandle<WebSocket>): Promise<boolean> {
  return socket.evaluate(({ readyState }) => readyState === WebSocket.OPEN);
}
