import type { Page, WebSocketRoute } from "@playwright/test";
import { audit } from "./audit";
import { button, expect, HOSTILE, screenRows, terminal, test, typeLine } from "./fixtures";

const endingNotice = (page: Page) => page.locator(".session-ending");
const statusLine = (page: Page) => page.locator(".statusline");

test("a reload in the middle of vim shows the same screen, and the edit goes on", async ({ page, ns, openShell }) => {
  await openShell("vim");
  await page.keyboard.type("echo before-$((6 * 7)); vim -u NONE -N -n notes.txt\n");
  await expect(terminal(page)).toContainText("[New]");
  await page.keyboard.type(":set number showmode\nifirst line\nsecond, é and 漢字");
  await expect(terminal(page)).toContainText("2 second, é and 漢字");
  await expect(terminal(page)).toContainText("-- INSERT --");
  const before = await screenRows(page);

  await page.reload();
  await expect.poll(() => screenRows(page)).toEqual(before);

  await page.keyboard.type(" too");
  await page.keyboard.press("Escape");
  await page.keyboard.type(":wq\n");
  await expect(terminal(page)).toContainText("before-42");
  expect(await ns.run("cat notes.txt")).toBe("first line\nsecond, é and 漢字 too\n");
});

test("the terminal follows the window's size, and Ctrl-] leaves it", async ({ page, openShell }) => {
  await openShell("size");
  const size = page.getByTestId("size");
  const wide = await size.innerText();
  await page.setViewportSize({ width: 900, height: 600 });
  await expect(size).not.toHaveText(wide);
  await typeLine(page, "echo is $(tput cols)×$(tput lines)");
  await expect(terminal(page)).toContainText(`is ${await size.innerText()}`);
  await page.keyboard.press("Control+]");
  await expect(page.getByRole("link", { name: "size" })).toBeFocused();
});

test("a dropped socket loses and repeats nothing, in either direction", async ({ page, ns, openShell }) => {
  let network: "up" | "deaf" | "down" = "up";
  let current: WebSocketRoute | undefined;
  await page.routeWebSocket(/\/attach\?/, (socket) => {
    if (network === "down") return socket.close({ code: 1013 });
    current = socket;
    socket.connectToServer().onMessage((message) => network === "up" && socket.send(message));
  });
  await page.reload();
  await openShell("drop");

  // This line arrives, but the page hears neither its echo nor its output.
  network = "deaf";
  await typeLine(page, "echo one | tee -a typed");
  await ns.run("until [ -s typed ]; do sleep 0.05; done");
  network = "down";
  await current?.close({ code: 1013 });
  await expect(page.getByText("Reconnecting…")).toBeVisible();
  await expect(page.locator(".terminal-frame")).toContainText("this screen is not current");
  await typeLine(page, "echo two | tee -a typed");
  network = "up";

  await expect
    .poll(async () => (await screenRows(page)).filter((row) => /^(one|two)$/.test(row)))
    .toEqual(["one", "two"]);
  expect(current?.url()).toMatch(/offset=[1-9]/);
  expect(await ns.run("cat typed")).toBe("one\ntwo\n");
});

test("a read-only terminal shows output, and neither types nor resizes", async ({ page, ns, openShell }) => {
  await openShell("watch");
  const size = await page.getByTestId("size").innerText();
  await button(page, "Read-only").click();
  await expect(page.locator(".statusline")).toContainText("ConnectedRead-only");
  await page.setViewportSize({ width: 1000, height: 700 });
  await page.locator(".xterm").click();
  await page.keyboard.type("echo typed\n");
  await ns.ptyard("run", "demo/watch", "echo is $(tput cols)×$(tput lines)");
  await expect(terminal(page)).toContainText(`is ${size}`);
  await expect(terminal(page)).not.toContainText("typed");
});

test("output cannot inject markup, write the clipboard or open a link", async ({ page, context, openShell }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await openShell("hostile");
  await page.evaluate(() => navigator.clipboard.writeText("mine"));
  const link = String.raw`\e]8;;https://example.invalid\alink\e]8;;\a`;
  await typeLine(page, String.raw`clear; printf '${link}\n\e]52;c;${btoa("theirs")}\a\e]0;${HOSTILE}\a'`);
  await expect(page.getByTestId("title")).toHaveText(HOSTILE);
  await page.locator(".xterm-screen").hover({ position: { x: 10, y: 6 } });
  await expect(page.locator(".viewport-host")).toHaveAttribute("title", /^https:\/\/example.invalid/);
  await page.locator(".xterm-screen").click({ position: { x: 10, y: 6 } });
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe("mine");
});

test("a new terminal's command shows its exit, and deleting it warns of its recordings", async ({
  page,
  ns,
  visit,
}) => {
  await visit("demo/terminals");
  await button(page, "New terminal").click();
  await page.getByLabel("Name").fill("film");
  await page.getByLabel("Command").fill("echo opening; read word; clear; echo closing $word; exit 3");
  await page.getByLabel("Record its output").check();
  await audit(page, "new-terminal");
  await button(page, "Open").click();
  await expect(terminal(page)).toContainText("opening");
  await typeLine(page, "scene");
  await expect(endingNotice(page)).toContainText("The session exited with code 3.");
  await typeLine(page, "too late");
  await expect(page.locator(".terminal-frame")).toContainText("What you typed was not sent.");

  await button(page, "Delete terminal").click();
  await expect(page.getByRole("dialog")).toContainText("All of its recordings, also in the archive");
  await audit(page, "delete-terminal");
  await button(page, "Delete").click();
  await expect(page.getByRole("link", { name: "film" })).toBeHidden();
  await ns.kubectl("wait", "--for=delete", "shell/demo.film");
});

test("after `exit` a notice says so, also after a reload, until it is dismissed", async ({ page, openShell }) => {
  await openShell("exit");
  await typeLine(page, "echo answer-$((6 * 7)); exit 7");
  await expect(endingNotice(page)).toContainText("The last session exited with code 7. This is a new one.");

  await page.reload();
  await expect(endingNotice(page)).toContainText(/code 7.* \d+:\d\d:\d\d/);
  await expect(terminal(page)).toContainText("/workspace$");
  await audit(page, "terminal");
  await button(page, "Its output").click();
  await expect(page.getByRole("region", { name: "Output" })).toContainText("answer-42");

  await button(page, "Dismiss this notice").click();
  await page.reload();
  await expect(statusLine(page)).toContainText("Connected");
  await expect(endingNotice(page)).toBeHidden();
});

test("when the pod is deleted under a terminal, a lasting notice says so", async ({ page, ns, visit }) => {
  await ns.add("Workspace", "doomed", { storage: { ephemeral: true } });
  await visit("doomed/terminals");
  await ns.phase("workspace/doomed", "Running");
  await expect(terminal(page)).toContainText("/workspace$");

  const pod = await ns.kubectl("get", "workspace/doomed", "-o=jsonpath={.status.pod}");
  await ns.kubectl("delete", "pod", pod, "--grace-period=1");
  await ns.kubectl("wait", "shell/doomed", "--for=jsonpath={.status.restarts}=1", "--timeout=80s");
  await ns.phase("shell/doomed", "Running");
  const notice = /The last session was lost because the pod was deleted. This is a new one.* \d+:\d\d:\d\d/;
  await expect(endingNotice(page)).toContainText(notice);

  await page.reload();
  await expect(terminal(page)).toContainText("/workspace$");
  await expect(endingNotice(page)).toContainText(notice);
  await ns.kubectl("delete", "workspace/doomed", "--wait=false");
});

test("scrollback outlasts other tabs, and a hidden terminal detaches and catches up", async ({
  page,
  ns,
  openShell,
}) => {
  await openShell("long");
  await ns.ptyard("run", "demo/long", "echo first-$((6 * 7)); seq 5000");
  await expect(terminal(page)).toContainText("4999");

  const clients = () => ns.kubectl("get", "shell/demo.long", "-o=jsonpath={.status.clients}");
  await expect.poll(clients).toBe("1");
  await page.getByRole("link", { name: "Details" }).click();
  await expect.poll(clients).toBe("0");
  await ns.ptyard("run", "demo/long", "echo missed-$((6 * 7))");

  await page.getByRole("link", { name: "Terminals" }).click();
  await expect(terminal(page)).toContainText("missed-42");
  await button(page, "Read-only").click();
  await expect(statusLine(page)).toContainText("ConnectedRead-only");

  // A press on the scroll bar's track jumps there.
  await page.locator(".xterm-screen").hover();
  await page.locator(".xterm .scrollbar.vertical").click({ position: { x: 4, y: 1 } });
  await expect(terminal(page)).toContainText("first-42");
});

test("Shift-Enter sends a line feed, and Enter a carriage return", async ({ page, openShell }) => {
  await openShell("keys");
  await typeLine(page, "stty raw; echo ready-$((6 * 7)); head -c 3 | od -An -tx1; stty sane");
  await expect(terminal(page)).toContainText("ready-42");
  await page.keyboard.press("Shift+Enter");
  await page.keyboard.press("x");
  await page.keyboard.press("Enter");
  await expect(terminal(page)).toContainText("0a 78 0d");
});

test("the view role can watch a terminal, and is told why it cannot do more", async ({ page, visitAs }) => {
  await visitAs("view", "demo/terminals");
  await expect(statusLine(page)).toContainText("ConnectedRead-only");

  for (const name of ["New terminal", "Read-only", "Restart terminal", "Delete terminal"]) {
    await expect(button(page, name)).toBeDisabled();
    await expect(button(page, name)).toHaveAccessibleDescription(/You may not/);
  }
});
