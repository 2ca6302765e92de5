import { readFile } from "node:fs/promises";
import { audit } from "./audit";
import { button, expect, terminal, test } from "./fixtures";

test("a live recording downloads as it is now, and its player catches up", async ({ page, ns, visit }) => {
  const script = "echo opening; until [ -e cut ]; do [ -e line ] && cat line && rm line; sleep 0.1; done; echo closing";
  const say = async (words: string) => {
    await ns.run(`echo ${words} >next; mv next line`);
    await expect.poll(() => ns.ptyard("logs", "demo/take", "--cast")).toContain(words);
  };
  await ns.add("Shell", "demo.take", { workspace: "demo", record: true, command: ["sh", "-c", script] });
  await ns.phase("shell/demo.take", "Running");
  await say("earlier");

  await visit("demo/recordings?shell=demo.take");
  await expect(terminal(page)).toContainText("earlier");
  await audit(page, "recording");

  await say("later");
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download recording").click()]);
  expect(download.suggestedFilename()).toMatch(/^demo\.take-.+\.cast$/);
  expect(await readFile(await download.path(), "utf8")).toContain("later");
  await expect(terminal(page)).not.toContainText("later");
  await button(page, "Catch up").click();
  await expect(terminal(page)).toContainText("later");

  await ns.run("touch cut");
  await expect(terminal(page)).toContainText("closing");
  await expect(button(page, "Catch up")).toBeHidden();

  await ns.kubectl("patch", "shell/demo.take", "--type=merge", "-p", '{"spec": {"record": false}}');
  await page.reload();
  await expect(terminal(page)).toContainText("closing");

  await page.getByLabel("Position").fill("0");
  await expect(terminal(page)).not.toContainText("closing");
  await page.getByLabel("Speed").selectOption("4");
  await button(page, "Play").click();
  await expect(terminal(page)).toContainText("closing");
  await ns.kubectl("delete", "shell/demo.take", "--wait=false");

  await visit("demo/recordings?shell=demo");
  await expect(page.getByText("This session has no recording")).toBeVisible();
  await expect(button(page, "Download recording")).toBeHidden();
});

test("the view role cannot open a recorded terminal, and is told why", async ({ page, visitAs }) => {
  await visitAs("view", "demo/recordings");
  await expect(button(page, "New recorded terminal")).toHaveAccessibleDescription(/You may not create terminals/);
});
