import { card, prompt, promptField, request, test, waitForAgent } from "./agent-fixtures";
import { audit } from "./audit";
import { button, expect, HOSTILE } from "./fixtures";

const UNSAFE = `${HOSTILE} <script>alert(2)</script> ![a](https://example.invalid/a.png) [b](javascript:alert(3))`;

const ANSWER = [
  "## Tom &amp; Jerry",
  "",
  "1. One",
  "   - **Nested**",
  "2. [Two](https://example.invalid/?a=1&amp;b=2)",
  "",
  "| Test | Time |",
  "| --- | ---: |",
  "| parser | 4 ms |",
  "",
  "```",
  "a &amp;&amp; b",
  "  indented",
  "```",
  "",
  `Look: ${UNSAFE}`,
];

test.beforeAll(({ ns }) => waitForAgent(ns));

test("thoughts, a plan, parallel calls and Markdown each show as what they are", async ({ page, ns, chat }) => {
  await ns.run(`echo first >${chat.name}-a; echo second >${chat.name}-b`);
  await prompt(
    page,
    "thought Both files matter.",
    "plan [>] Read both [ ] Report [ ] Tidy up",
    `read ${chat.name}-a`,
    `also read ${chat.name}-b`,
    "plan [x] Read both [>] Report [ ] Tidy up",
    `markdown ${ANSWER.join(String.raw`\n`)}`,
  );

  const message = page.locator(".message");
  await expect(message.getByRole("heading")).toHaveText("Tom & Jerry");
  await expect(message.locator("ol ul strong")).toHaveText("Nested");
  await expect(message.getByRole("cell")).toHaveText(["parser", "4 ms"]);
  await expect(message.locator(".prose > p")).toHaveText(`Look: ${UNSAFE}`);
  await expect(message.getByRole("link")).toHaveAttribute("href", "https://example.invalid/?a=1&b=2");
  expect(await message.locator("pre").textContent()).toBe("a &amp;&amp; b\n  indented");

  await page.getByText("Thinking").click();
  await expect(page.locator(".thought p")).toHaveText("Both files matter.");
  await expect(page.getByRole("list", { name: "Plan" })).toMatchAriaSnapshot(`
    - listitem:
      - img "Done"
      - text: Read both
    - listitem:
      - img "In progress"
      - text: Report
    - listitem:
      - img "To do"
      - text: Tidy up
  `);

  await expect(page.locator(".tool")).toHaveCount(2);
  for (const [file, content] of Object.entries({ a: "first", b: "second" })) {
    const read = card(page, `Read ${chat.name}-${file}`);
    await read.getByRole("button").click();
    await expect(read.locator(".output")).toContainText(content);
  }
  await audit(page, "agent-answer");
});

test("each queued prompt is followed by its own work, and can be cancelled alone", async ({ page, chat }) => {
  const first = `write ${chat.name}.txt one\nsay First.`;
  await prompt(page, first);
  await expect(request(page)).toBeVisible();
  for (const text of ["say Second.", "say Third.", "say Fourth."]) await prompt(page, text);

  const third = page.locator(".prompt", { hasText: "Third." });
  await third.getByRole("button", { name: "Cancel" }).click();
  await expect(third).toContainText("Never ran");
  await expect(third).toBeFocused();
  await audit(page, "agent-queue");

  await button(page, "Approve").click();
  await expect(page.locator(".prompt > p, .tool .subject, .message")).toHaveText([
    first,
    `${chat.name}.txt`,
    "First.",
    "say Second.",
    "Second.",
    "say Third.",
    "say Fourth.",
    "Fourth.",
  ]);
});

test("Stop ends one turn, and Stop all marks the queued prompts as never run", async ({ page, chat }) => {
  await prompt(page, `say ${chat.name}`, "stream");
  await prompt(page, "say Second", "stream");
  await prompt(page, "say Third.");
  await expect(page.locator(".message")).toContainText([chat.name]);

  await button(page, "Stop").click();
  await expect(page.locator(".message")).toContainText([chat.name, "Second"]);

  await button(page, "Stop all").click();
  await expect(page.locator(".transcript > *")).toContainText([
    chat.name,
    "The turn was cancelled.",
    "Second",
    "The turn was cancelled.",
    /^say Third\.Never ran/,
  ]);
  await expect(page.locator(".message")).toHaveCount(2);
  await expect(button(page, "Stop")).toBeHidden();
});

test("a command's output shows as it comes, and Interrupt ends only the command", async ({ page, ns, chat }) => {
  await prompt(page, `bash seq 20000; until [ -e ${chat.name} ]; do sleep 0.1; done; echo more; sleep 600`, "say On.");
  await button(page, "Approve").click();
  const command = card(page, "Run seq 20000");
  await expect(command.locator(".output")).toHaveText(/20000\s*$/);
  await expect(command).toContainText("Earlier output is not shown.");

  await ns.run(`touch ${chat.name}`);
  await expect(command.locator(".output")).toHaveText(/more\s*$/);
  await audit(page, "agent-command");

  await button(page, "Interrupt").click();
  await expect(command).toContainText("Interrupted, exit code 143");
  await expect(command).toContainText(/Interrupted by \S/);
  await expect(page.locator(".message")).toHaveText("On.");
});

test("the Agent badge opens the conversation that waits", async ({ page, visit, chat }) => {
  await prompt(page, `bash echo ${chat.name}`);
  await expect(request(page)).toBeVisible();

  await visit("demo/details?agent=demo");
  await page.getByRole("navigation", { name: "Workspace", exact: true }).locator(".count").click();
  await expect(request(page)).toContainText(`echo ${chat.name}`);
});

test("a reader is offered nothing that they may not do, and is told why", async ({ page, visitAs, chat }) => {
  await prompt(page, "bash make release");
  await prompt(page, "say Queued.");

  await visitAs("view", chat.route);
  await expect(request(page)).toContainText("Waiting for someone who may approve");
  await expect(page.getByText("You may read this conversation, but not prompt or approve.")).toBeVisible();
  await expect(button(page, "Approve")).toBeHidden();
  await expect(promptField(page)).toBeHidden();
  for (const name of ["Stop", "Stop all", "Cancel", "New conversation", "Delete conversation"]) {
    await expect(button(page, name)).toBeDisabled();
    await expect(button(page, name)).toHaveAccessibleDescription(/You may not/);
  }
  await audit(page, "agent-reader");
});

test("a conversation is started by name, and its deletion says what goes", async ({ page, ns, visit }) => {
  await visit("demo/agent");
  await button(page, "New conversation").click();
  await page.getByLabel("Name", { exact: true }).fill("doomed");
  await button(page, "Start").click();
  await expect(page.getByText("Nothing has been said yet")).toBeVisible();
  await prompt(page, "say One.");
  await prompt(page, "stream");
  await ns.kubectl("wait", "agentsession/demo.doomed", "--for=jsonpath={.status.turns}=1");
  await expect(page.locator(".strip .badge")).toHaveText("Working");
  await promptField(page).fill("Not sent");

  await button(page, "Delete workspace").click();
  await expect(page.getByRole("dialog")).toContainText("comments that you have not sent to doomed.");
  await page.getByRole("dialog").getByRole("button", { name: "Cancel" }).click();

  await button(page, "Delete conversation").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("listitem")).toContainText([/^Its history/, "undone", "running turn", "not sent"]);
  await expect(dialog).toContainText("files stay as they are");
  await audit(page, "agent-delete");

  await button(page, "Delete").click();
  await ns.kubectl("wait", "agentsession/demo.doomed", "--for=delete");
  await expect(page.getByRole("link", { name: "doomed" })).toBeHidden();
  await expect.poll(() => page.evaluate(() => JSON.stringify(localStorage))).not.toContain("Not sent");
});
