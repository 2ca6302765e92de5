// Retakes docs/images/console*.png in the test cluster, with the real opencode and the scripted model. It needs what
// the browser tests need, and the tests' Gitea. The fonts are Inter and JetBrains Mono, if they are installed.
// From the repository's root, after `npm run build` in console/:
//
//   CONSOLE_ASSETS=$PWD/console/dist hack/cluster exec console/node_modules/.bin/tsx console/pictures/take.ts

import { join } from "node:path";
import { expect, type Page } from "@playwright/test";
import { withBrowser } from "../bench/frames";
import { Namespace, startUi } from "../e2e/cluster";
import { Fleet } from "../e2e/tasks-fleet";
import { CAP_RETRIES, FILES, PROPOSE_CAP, VERIFY } from "./sample";

const IMAGES = join(import.meta.dirname, "../../docs/images");
const WAIT_MS = 240_000;

const CONVERSATIONS = {
  "fix-retry": PROPOSE_CAP,
  "run-tests": `bash ${VERIFY}`,
  "release-notes": "stream",
  "update-deps": "fail 400 no such model",
  "explain-retries": "read checkout/retry.py\nsay Each failed call doubles the wait.",
};

const patiently = expect.configure({ timeout: WAIT_MS });

async function startWork(ns: Namespace) {
  const fleet = await Fleet.create(ns, {
    files: FILES,
    prices: { input: "300", output: "1500" },
    budget: { cost: "50" },
  });

  const deliver = { branch: "agent/cap-retries", title: "Cap the retry delay, and add jitter", pullRequest: {} };
  await fleet.add("cap-retries", { prompt: CAP_RETRIES, verify: VERIFY, deliver, budget: { cost: "2" } });

  await ns.add("Workspace", "checkout", { template: "fleet", agent: { permissions: { edit: "Ask" } } });
  for (const [name, prompt] of Object.entries(CONVERSATIONS)) {
    await ns.add("AgentSession", `checkout.${name}`, { workspace: "checkout", prompt });
  }
}

async function shoot(page: Page, name: string) {
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(IMAGES, name) });
}

async function takeTask(page: Page, url: string) {
  await page.goto(url);
  await patiently(page.getByRole("link", { name: "Pull request" })).toBeVisible();
  await page.getByRole("link", { name: "Changes" }).click();

  await page.locator(".diff-line", { hasText: "random.uniform" }).getByRole("button").click();
  await page
    .getByRole("textbox", { name: "Comment", exact: true })
    .fill("This can be close to zero, which retries at once. Wait for at least half of the ceiling.");
  await page.getByRole("button", { name: "Done" }).click();

  await page.getByText("retry.py", { exact: true }).click();
  await page.getByRole("heading", { level: 1 }).click();
  await page.locator(".syntax-keyword").first().waitFor();
  await shoot(page, "console-task.png");
}

async function takeWorkspace(page: Page, url: string) {
  await page.setViewportSize({ width: 1440, height: 776 });
  await page.goto(url);
  const screen = page.locator(".xterm-rows");
  await patiently(screen).toContainText("/workspace$");

  await screen.click({ force: true });
  await page.keyboard.type(`ls; git grep -n BASE_SECONDS\n`);
  await patiently(screen).toContainText("2**attempt");
  await page.keyboard.type(`${VERIFY}\n`);
  await patiently(screen).toContainText(/FAILED.*workspace\$/);

  await page.getByRole("button", { name: "Approve" }).click({ trial: true });
  await shoot(page, "console.png");
}

async function takeFleet(page: Page, url: string) {
  await page.setViewportSize({ width: 1280, height: 520 });
  await page.goto(url);

  const lane = (name: string) => page.getByRole("region", { name });
  await patiently(lane("Needs approval")).toContainText(/retry\.py.*unittest/);
  await patiently(lane("Stalled")).toContainText("update-deps");
  await patiently(lane("Idle")).toContainText("explain-retries");
  await shoot(page, "console-fleet.png");
}

// The pictures show the namespace's name.
const ns = Object.assign(new Namespace(), { name: "team-payments" });
await ns.kubectl("create", "namespace", ns.name);
const ui = await startUi(ns);

try {
  await startWork(ns);

  await withBrowser(async (blank) => {
    const browser = blank.context().browser()!;
    const page = await browser.newPage({
      viewport: { width: 1280, height: 800 },
      deviceScaleFactor: 2,
      colorScheme: "dark",
      reducedMotion: "reduce",
    });
    page.setDefaultTimeout(WAIT_MS);
    await page.goto(ui.link);

    await takeTask(page, `${ui.origin}/#/tasks/${ns.name}/cap-retries`);
    await takeWorkspace(page, `${ui.origin}/#/workspaces/${ns.name}/checkout/split?agent=checkout.fix-retry`);
    await takeFleet(page, `${ui.origin}/#/fleet`);
  });
} finally {
  ui.stop();
  await ns.remove();
}
