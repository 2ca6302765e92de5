import type { Locator } from "@playwright/test";
import { card, prompt, request, test, waitForAgent } from "./agent-fixtures";
import { audit } from "./audit";
import { button, expect, HOSTILE } from "./fixtures";

async function centreOf(locator: Locator): Promise<[number, number]> {
  const box = (await locator.boundingBox())!;
  return [box.x + box.width / 2, box.y + box.height / 2];
}

test.beforeAll(({ ns }) => waitForAgent(ns));

test("an edit waits with its diff until it is approved", async ({ page, ns, chat }) => {
  const file = `${chat.name}.txt`;
  await ns.run(String.raw`printf 'keep\nold\n' >${file}`);
  await prompt(page, `read ${file}`, `edit ${file} old new`, "say It is edited.");
  await expect(request(page).locator(".removed .diff-code")).toHaveText("old");

  await page.reload();
  await expect(request(page).locator(".added .diff-code")).toHaveText("new");
  expect(await ns.run(`cat ${file}`)).toBe("keep\nold\n");

  await button(page, "Approve").click();
  await expect(page.locator(".message")).toHaveText("It is edited.");
  await expect(card(page, `Edit ${file}`).locator(".diff-code")).toHaveText(["keep", "old", "new"]);
  await expect(page.getByText(/^Approved by \S/)).toBeVisible();
  expect(await ns.run(`cat ${file}`)).toBe("keep\nnew\n");
});

test("a command shows once, fails with its exit code, and never runs if it is denied", async ({ page, ns, chat }) => {
  const denied = `touch ${chat.name} '${HOSTILE}'`;
  await prompt(page, "bash false", `bash ${denied}`);
  await expect(request(page).locator(".command")).toHaveText("false");
  expect((await request(page).textContent())?.match(/false/g)).toHaveLength(1);

  await button(page, "Approve").click();
  await expect(request(page).locator(".command")).toHaveText(denied);
  await button(page, "Deny").click();
  await expect(page.getByText(/^Denied by \S/)).toBeVisible();
  await expect(button(page, "Stop")).toBeHidden();
  expect(await ns.run("ls")).not.toContain(chat.name);

  // The history alone must tell, since the log of commands goes with the pod.
  await page.route("**/log/commands*", (route) => route.abort());
  await page.reload();
  await expect(card(page, "Run false").locator(".tool-status")).toHaveText("Exit code 1");
});

test("the focus stays after Approve, and no repeated press answers the next request", async ({ page, chat }) => {
  const answers: unknown[] = [];
  page.on("request", (call) => call.url().includes("/exec/permission") && answers.push(call.postData()));
  await prompt(page, "bash echo first", `also bash touch ${chat.name}`);
  const approve = button(page, "Approve");
  await expect(approve).toBeEnabled();

  await approve.focus();
  await page.keyboard.down("Enter");
  await expect(page.locator(".tool:focus")).toContainText(/Approved by \S/);
  await expect(approve).toBeEnabled();

  await page.keyboard.down("Enter");
  await approve.focus();
  await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  await page.mouse.move(...(await centreOf(approve)));
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });

  await button(page, "Deny").click();
  await expect(page.getByText(/^Denied by \S/)).toBeVisible();
  expect(answers).toHaveLength(2);
});

test("a click cannot approve a request that took the place of another", async ({ page, ns, chat }) => {
  await prompt(page, "bash echo harmless", `bash touch ${chat.name}`, "say Over.");
  const approve = button(page, "Approve");
  await expect(approve).toBeEnabled();

  await ns.ptyard("agent", "approve", chat.target);
  await expect(request(page).getByRole("alert")).toHaveText(/new request\. Before it, \S+ approved “echo harmless”/);

  // Once this is enabled, the delay of every new request is over, and only the hold is left.
  await expect(button(page, "I have read it")).toBeEnabled();
  await page.mouse.click(...(await centreOf(approve)));
  await page.keyboard.press("Enter");
  await expect(approve).toBeDisabled();
  await audit(page, "agent-replaced-request");
  await ns.phase(`agentsession/demo.${chat.name}`, "AwaitingPermission");
  expect(await ns.run("ls")).not.toContain(chat.name);

  await button(page, "I have read it").click();
  await expect(request(page)).toBeFocused();
  await approve.click();
  await expect(page.locator(".message")).toHaveText("Over.");
  expect(await ns.run("ls")).toContain(chat.name);
});

test("the loser of a race is told what won, and who decided", async ({ page, ns, visitAs, chat }) => {
  await prompt(page, "bash echo contested");
  await visitAs("use", chat.route);
  await page.route("**/exec/permission*", async (route) => {
    await ns.ptyard("agent", "approve", chat.target);
    await route.continue();
  });

  await button(page, "Deny").click();
  const winner = await ns.kubectl("auth", "whoami", "-o=jsonpath={.status.userInfo.username}");
  await expect(page.getByRole("alert")).toHaveText(`Your answer came too late: ${winner} approved “echo contested”.`);
  await audit(page, "agent-lost-race");
});
