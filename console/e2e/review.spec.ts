// These tests have a workspace of their own, since it must be able to sleep, and nobody else may change its files.

import { readFile } from "node:fs/promises";
import type { Page } from "@playwright/test";
import { audit } from "./audit";
import { type Namespace, opencodeSpec } from "./cluster";
import { button, expect, HOSTILE, test } from "./fixtures";

const WORKSPACE = "review";

const diff = (page: Page) => page.getByRole("region", { name: "Diff" });
const panel = (page: Page) => page.getByRole("region", { name: "Comments" });
const picker = (page: Page) => page.getByLabel("Changes to show");
const editor = (page: Page) => page.getByRole("textbox", { name: "Comment", exact: true });
const lineButton = (page: Page, number: number) => button(page, `Comment on line ${number}`);

const changesOf = (name: string) => `${WORKSPACE}/agent?agent=${WORKSPACE}.${name}&view=changes`;
const shell = (ns: Namespace, script: string) => ns.ptyard("exec", WORKSPACE, "--", "sh", "-ec", script);
/** A turn in which the agent runs a script. */
const turn = (ns: Namespace, name: string, script: string) =>
  ns.ptyard("prompt", `${WORKSPACE}/${name}`, `bash ${script}`);

test.beforeAll(async ({ ns }) => {
  const spec = await opencodeSpec();
  const agent = { ...spec.agent, permissions: { default: "Allow" } };
  await ns.add("Workspace", WORKSPACE, { ...spec, agent, storage: { size: "1Gi", whenDeleted: "Delete" } });
  await ns.phase(`workspace/${WORKSPACE}`, "Running");
});

test.afterAll(({ ns }) => ns.kubectl("delete", "workspace", WORKSPACE, "--wait=false"));

test("every kind of change is shown as text, as a whole and turn by turn", async ({ page, ns, visit, visitAs }) => {
  test.slow();
  await shell(
    ns,
    String.raw`mkdir -p kinds/src; cd kinds; seq 20 >old; printf '// Prices\nconst rate = "low";\n' >src/tax.ts`,
  );
  await turn(
    ns,
    "kinds",
    String.raw`cd kinds; mv old größe; sed -i s/low/high/ src/tax.ts; printf '\0' >logo.bin; truncate -s 33M huge; printf '${HOSTILE}\342\200\256' >'${HOSTILE}'`,
  );
  await visit(changesOf("kinds"));

  await expect(page.getByRole("treeitem")).toHaveText([
    "kinds",
    `${HOSTILE}+1 −0`,
    /größe/,
    /logo/,
    "src",
    "tax.ts+1 −1",
  ]);
  await expect(diff(page)).toContainText(`${HOSTILE}U+202ENo newline at the end`);
  await expect(diff(page)).toContainText("Renamed from kinds/old");
  await expect(diff(page)).toContainText("Binary content is not shown.");
  await expect(diff(page).locator("mark")).toHaveText(["low", "high"]);
  await expect(diff(page).locator(".added .syntax-keyword")).toHaveText("const");
  await expect(page.getByText(/over 32 MiB or unreadable are not recorded: "kinds\/huge"/)).toBeVisible();
  await audit(page, "review");

  await page.getByRole("treeitem", { name: "kinds" }).press("End");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/file=kinds%2Fsrc%2Ftax.ts/);
  await diff(page).getByRole("button", { name: "tax.ts" }).click();
  await expect(diff(page).locator("mark")).toHaveCount(0);

  await turn(ns, "kinds", "echo later >kinds/later.txt");
  await expect(page.getByRole("treeitem", { name: "later.txt" })).toBeVisible();
  await picker(page).selectOption("Turn 2 · 1 file");
  await page.reload();
  await expect(diff(page).locator(".diff-code")).toHaveText(["later"]);

  const download = page.waitForEvent("download");
  await button(page, "Download the patch").click();
  const saved = await readFile(await (await download).path(), "utf8");
  expect(saved).toBe(await ns.ptyard("diff", `${WORKSPACE}/kinds`, "--turn", "2"));

  await visitAs("view", changesOf("kinds"));
  await expect(page.getByRole("heading", { name: "You may not see these changes" })).toBeVisible();
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("10,000 lines take few elements, and the keyboard or a phone reaches the last", async ({ page, ns, visit }) => {
  await turn(ns, "long", "mkdir long; seq -f 'let a%g = 1;' 10000 >long/a.js; echo end >long/z.txt");
  await visit(changesOf("long"));
  await lineButton(page, 2).click();
  await page.keyboard.type("Half a thou");

  await diff(page).evaluate((element) => element.scrollTo(0, element.scrollHeight));
  await expect(diff(page).getByText("a10000")).toBeInViewport();
  expect(await diff(page).locator(".diff-line").count()).toBeLessThan(100);

  await page.keyboard.type("ght");
  await page.keyboard.press("Escape");
  await expect(lineButton(page, 2)).toBeFocused();
  await page.keyboard.press("End");
  await page.keyboard.press("ArrowUp");
  await page.keyboard.press("ArrowUp");
  await expect(lineButton(page, 10000)).toBeFocused();
  await expect(lineButton(page, 10000)).toBeInViewport();
  await page.keyboard.press("Home");
  await expect(diff(page).getByRole("article")).toContainText("Half a thought");

  await page.setViewportSize({ width: 390, height: 844 });
  await button(page, "Browse 2 files").click();
  await page.getByRole("treeitem", { name: "z.txt" }).click();
  await expect(diff(page).getByText("end", { exact: true })).toBeInViewport();
  await page.reload();
  await expect(diff(page).getByText("end", { exact: true })).toBeInViewport();
});

test("comments outlast a reload, a new diff and a failed send, and become the next prompt", async ({
  page,
  ns,
  visit,
}) => {
  // It waits for four turns of the agent, in two processes.
  test.slow();
  await turn(ns, "notes", String.raw`printf 'one\ntwo\nthree\nfour\nfive\n' >notes.txt`);
  await visit(changesOf("notes"));

  await lineButton(page, 1).press("Shift+ArrowDown");
  await page.keyboard.press("Enter");
  await editor(page).fill("Join these.");
  await lineButton(page, 3).click();
  await lineButton(page, 4).click({ modifiers: ["Shift"] });
  await button(page, "Include the line above").click();
  await editor(page).fill("Never mind.");
  await page.getByRole("article", { name: "lines 2-4" }).getByRole("button", { name: "Delete" }).click();
  await lineButton(page, 5).click();
  await editor(page).fill("Why five");
  await audit(page, "review-comment");

  await page.reload();
  await page.getByRole("article", { name: "line 5" }).getByRole("button", { name: "Edit" }).click();
  await turn(ns, "notes", "sed -i -e '1i zero' -e /five/d notes.txt");
  await expect(diff(page).getByRole("article", { name: "lines 2-3" })).toContainText("Join these.");
  await expect(panel(page).getByRole("article", { name: "line 5" })).toContainText("Outdated");
  await page.keyboard.type("?");
  await button(page, "Done").click();
  await page.getByLabel("Overall note").fill("say Noted.");
  await audit(page, "review-send");

  await test.step("the note and the button stay in sight in a small window", async () => {
    for (const size of [
      { width: 390, height: 600 },
      { width: 1366, height: 500 },
      { width: 1280, height: 800 },
    ]) {
      await page.setViewportSize(size);
      await page.locator(".review, .review-send-list").evaluateAll((all) => all.forEach((it) => it.scrollTo(0, 0)));
      await expect(page.getByLabel("Overall note")).toBeInViewport({ ratio: 0.99 });
      await expect(button(page, "Send to the agent")).toBeInViewport({ ratio: 0.99 });
    }
  });

  // The comments arrive, but the page gets neither the answer nor the list of turns that would tell it so.
  await page.route("**/log/checkpoints*", (route) => route.abort());
  await page.route("**/exec/prompt*", async (route) => {
    await route.fetch();
    await route.abort();
  });
  await button(page, "Send to the agent").click();
  await expect(panel(page).getByRole("alert")).toContainText("Your comments may have arrived, and are kept.");
  await expect(panel(page).getByRole("alert")).toContainText("connection to the console's server failed.");
  await page.unroute("**/exec/prompt*");
  await button(page, "Send to the agent").click();
  await expect(page.getByText("Noted.", { exact: true })).toBeVisible();

  const history = await ns.ptyard("agent", "history", `${WORKSPACE}/notes`, "-o", "json");
  expect(history).toContain("/workspace/notes.txt, lines 2-3\\n\\n```diff\\n+one\\n+two\\n```\\n\\nJoin these.");
  expect(history).toContain("line 5, as of an earlier version\\n\\n```diff\\n+five\\n```\\n\\nWhy five?");
  expect(history).not.toContain("Never mind");
  await expect(page.locator(".prompt", { hasText: "Join these." })).toHaveCount(1);

  await page.unrouteAll();
  await visit(changesOf("notes"));
  await expect(panel(page)).toContainText("Choose a line's number");

  await test.step("but not their conversation", async () => {
    await lineButton(page, 1).click();
    await editor(page).fill("For this one only.");
    await button(page, "Delete conversation").click();
    await expect(page.getByRole("dialog")).toContainText("1 review comment that you have not sent.");
    await button(page, "Cancel").click();

    await ns.kubectl("delete", `agentsession/${WORKSPACE}.notes`);
    await turn(ns, "notes", "echo anew >notes.txt");
    await expect(diff(page)).toContainText("anew");
    await expect(panel(page)).toContainText("Choose a line's number");
  });
});

test("a sleeping workspace is read as it is, and an undo wakes it or names its conflict", async ({
  page,
  ns,
  visit,
}) => {
  const sleepAfter = (idleTimeout: string | null) =>
    ns.kubectl("patch", "workspace", WORKSPACE, "--type=merge", "-p", JSON.stringify({ spec: { idleTimeout } }));
  const dialog = page.getByRole("dialog");

  await turn(ns, "undo", "echo first >story.txt");
  await turn(ns, "undo", "echo second >story.txt; echo extra >extra.txt");
  await sleepAfter("1s");
  await ns.phase(`workspace/${WORKSPACE}`, "Sleeping");
  await ns.kubectl("wait", `workspace/${WORKSPACE}`, "--for=condition=Archived", "--timeout=60s");
  await sleepAfter("1h");

  await visit(`${changesOf("undo")}&turn=2`);
  await expect(diff(page).locator(".diff-code")).toHaveText(["extra", "first", "second"]);
  await expect(page.locator(".review").getByText("From the archive")).toBeVisible();
  await button(page, "Undo turn").click();
  await expect(dialog.getByRole("listitem")).toHaveText([
    "extra.txt will be deleted",
    "story.txt will be changed back",
  ]);
  await expect(dialog).toContainText("this wakes it");
  await audit(page, "review-undo");
  expect(await ns.kubectl("get", "workspace", WORKSPACE, "-o=jsonpath={.status.phase}")).toBe("Sleeping");

  await button(page, "Undo").click();
  await expect(page.getByText("This turn was undone by turn 3.")).toBeVisible({ timeout: 60_000 });
  await expect(button(page, "Undo turn")).toBeDisabled();
  expect(await shell(ns, "cat story.txt; test ! -e extra.txt; echo mine >story.txt")).toBe("first\n");

  await picker(page).selectOption("Turn 1 · 1 file");
  await button(page, "Undo turn").click();
  await button(page, "Undo").click();
  await expect(dialog.getByRole("alert")).toContainText('conflict with turn 1 in "story.txt"; nothing was undone');
  await expect(picker(page).getByRole("option")).toHaveText([/All/, /1 file$/, /undone$/, /undo of turn 2/]);
});
