// What every screen must pass: axe in both themes, and a phone's width.

import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

type Theme = "light" | "dark";

const PHONE = { width: 390, height: 844 };

/** Only these can change with the theme. */
const COLOUR_RULES = ["color-contrast", "link-in-text-block"];
/** Only these can change with the width, which hides labels and makes panels scroll. */
const WIDTH_RULES = ["button-name", "link-name", "scrollable-region-focusable"];

/**
 * Fails on a serious or critical finding, or if the page scrolls sideways on a phone. It leaves the page as it was,
 * but a terminal on it is resized twice. With SCREENSHOTS=folder it saves NAME-light.png, -dark.png and -phone.png.
 */
export async function audit(page: Page, name: string): Promise<void> {
  const viewport = page.viewportSize();
  const original = await page.evaluate(() => document.documentElement.dataset.theme as Theme);
  const other = original === "dark" ? "light" : "dark";
  const findings: string[] = [];

  async function check(view: string, rules?: string[]) {
    await nextPaint(page);
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${view}.png`) });

    const violations = await runAxe(page, rules);
    findings.push(...violations.map((violation) => `${view}: ${violation}`));
  }

  await check(original);

  await setTheme(page, other);
  await check(other, COLOUR_RULES);
  await setTheme(page, original);

  await page.setViewportSize(PHONE);
  await check("phone", WIDTH_RULES);
  await expect.poll(() => page.evaluate(tooWide), { message: `${name} scrolls sideways`, timeout: 5000 }).toEqual([]);
  if (viewport) await page.setViewportSize(viewport);
  await nextPaint(page);

  expect(findings, `axe's findings on ${name}`).toEqual([]);
}

async function runAxe(page: Page, rules?: string[]): Promise<string[]> {
  // The legacy mode opens no second page, and differs only for frames, of which the console has none.
  const axe = new AxeBuilder({ page }).setLegacyMode().options({ preload: false, resultTypes: ["violations"] });
  // Programs choose the colours of a terminal's text.
  axe.exclude(".xterm-rows");
  if (rules) axe.withRules(rules);

  const { violations } = await axe.analyze();
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.html.slice(0, 200)} ${node.failureSummary}`));
}

async function setTheme(page: Page, theme: Theme) {
  await page.emulateMedia({ colorScheme: theme });
  // A theme that was chosen by hand does not follow the system's.
  await page.evaluate((theme) => (document.documentElement.dataset.theme = theme), theme);
}

function nextPaint(page: Page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

/** Runs in the page. A panel of code may scroll sideways, but these hold whole screens. */
function tooWide(): string[] {
  const screens = [...document.querySelectorAll("html, main, .page-body, dialog[open]")];
  return screens
    .filter((it) => it.scrollWidth > it.clientWidth + 1)
    .map((it) => `<${it.localName} class="${it.className}"> needs ${it.scrollWidth} px and has ${it.clientWidth}`);
}
