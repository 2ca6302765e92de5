import { join } from "node:path";
import type { Route } from "@playwright/test";
import { audit } from "./audit";
import { startUi } from "./cluster";
import { append, confirm, editor, expectFollowing, expectSaved } from "./files-helpers";
import { button, expect, test } from "./fixtures";

test("a save changes only what was typed", async ({ page, ns, visit }) => {
  const script = (added: string) =>
    String.raw`printf '\xef\xbb\xbfconst a = 1;${added}\r\nlet b;\n\t// é\r\nb = "end"'`;
  await ns.run(`mkdir -p exact/real; ${script("")} >exact/real/a.ts; chmod 750 exact/real/a.ts`);
  await ns.run("ln -s real/a.ts exact/link.ts");
  await visit("demo/files?path=exact/link.ts");
  await expect(editor(page).locator(".syntax-keyword").first()).toHaveText("const");

  await append(page, " // ü");
  await page.keyboard.press("Control+f");
  await page.keyboard.type("let");
  await audit(page, "files-editor");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+s");
  await expectSaved(page);
  const check = `${script(" // ü")} | cmp - exact/real/a.ts && stat -c '%a %F' exact/real/a.ts exact/link.ts`;
  expect(await ns.run(check)).toBe("750 regular file\n777 symbolic link\n");

  await page.keyboard.press("Escape");
  await page.keyboard.press("Shift+Tab");
  await expect(button(page, "Save")).toBeFocused();

  await ns.run("echo followed >exact/real/a.ts");
  await expect(editor(page)).toHaveText("followed");
});

test("a file that cannot be edited says why", async ({ page, ns, visit }) => {
  await ns.run(
    String.raw`mkdir unfit; printf 'a\0' >unfit/binary; printf 'caf\xe9' >unfit/latin; seq 200000 >unfit/big`,
  );

  await visit("demo/files?path=unfit/binary");
  await expect(page.getByText("This file is not text")).toBeVisible();
  for (const [name, reason] of Object.entries({ latin: "is not UTF-8", big: "too large to edit" })) {
    await visit(`demo/files?path=unfit/${name}`);
    await expect(page.getByText(reason)).toBeVisible();
    await expect(editor(page)).toHaveAttribute("aria-readonly", "true");
    await expect(button(page, "Save")).toBeHidden();
  }
});

test("a save that fails says why, and one under way cannot be discarded", async ({ page, ns, visit }) => {
  await ns.run("mkdir locked; echo old >locked/a; chmod 555 locked");
  await visit("demo/files?path=locked/a");
  await append(page, " new");
  await page.keyboard.press("Control+s");
  await expect(page.getByRole("alert")).toHaveText(/Could not save: .*Permission denied/);

  await ns.run("chmod 755 locked");
  const write = new Promise<Route>((held) => {
    void page.route(/locked\/a/, (route) => (route.request().method() === "PUT" ? held(route) : route.continue()));
  });
  await button(page, "Save").click();
  await page.getByRole("link", { name: "locked", exact: true }).click();
  await expect(page.getByLabel("Unsaved edits")).toBeVisible();
  await page.goBack();
  await expect(button(page, "Discard edits")).toHaveAccessibleDescription("The file is being saved.");
  await (await write).continue();
  await expect(button(page, "Discard edits")).toBeHidden();
  expect(await ns.run("cat locked/a")).toBe("old new\n");
});

test("a change under unsaved edits can be compared, overwritten or taken", async ({ page, ns, visit }) => {
  await ns.run("echo first >shared.txt");
  await visit("demo/files?path=shared.txt");
  await expectFollowing(page);
  await append(page, " mine");

  await ns.run("echo theirs >shared.txt");
  await expect(page.getByRole("alert")).toContainText("has changed in the workspace");
  await page.keyboard.press("Control+s");
  await expect(page.getByRole("alert")).toContainText("Not saved.");
  await button(page, "Compare").click();
  await expect(page.locator(".diff-line.removed .diff-code")).toHaveText(/theirs/);
  await expect(page.locator(".diff-line.added .diff-code")).toHaveText(/first mine/);
  await audit(page, "files-conflict");
  await button(page, "Overwrite").click();
  await expectSaved(page);
  expect(await ns.run("cat shared.txt")).toBe("first mine\n");

  // The write is held back until the file has changed, so that only its etag can stop it.
  await append(page, " again");
  await page.route(/files\/shared\.txt/, async (route) => {
    if (route.request().method() === "PUT") await ns.run("echo raced >shared.txt");
    await route.continue();
  });
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("Not saved.");
  await page.unrouteAll();
  await button(page, "Take theirs").click();
  await confirm(page, "Take theirs");
  await expect(editor(page)).toHaveText("raced");

  await append(page, " back");
  await expect(page.getByText("Unsaved edits")).toBeVisible();
  await expect(page.getByRole("alert")).toBeHidden();
  await ns.run("rm shared.txt");
  await expect(page.getByRole("alert")).toContainText("was deleted or moved");
  await page.reload();
  await button(page, "Create it again").click();
  await expectSaved(page);
  expect(await ns.run("cat shared.txt")).toBe("raced back\n");
});

test("a tab that is behind does not take another tab's edits for saved", async ({ page, ns, visit }) => {
  await ns.run("echo one >twice.txt");
  await visit("demo/files?path=twice.txt");
  const behind = await page.context().newPage();
  await behind.route(/op=watch/, (route) => route.abort());
  await behind.goto(page.url());
  await expect(editor(behind)).toHaveText("one");

  await append(page, "!");
  await page.keyboard.press("Control+s");
  await expectSaved(page);
  await page.keyboard.press("Backspace");
  await expect(behind.getByRole("alert")).toContainText("has changed in the workspace");
  await page.keyboard.press("Control+s");
  await expectSaved(page);
  expect(await ns.run("cat twice.txt")).toBe("one\n");
});

test("edits outlast a change of tab, a sleep and a reload, and only saving wakes", async ({ page, ns, visit }) => {
  test.slow();
  await ns.add("Workspace", "scribe", { storage: { size: "100Mi", whenDeleted: "Delete" } });
  await ns.ptyard("run", "scribe", "echo draft >notes.txt");
  await visit("scribe/files?path=notes.txt");
  await append(page, " kept");

  await page.getByRole("link", { name: "Details" }).click();
  await page.getByRole("link", { name: "Files" }).click();
  await expect(editor(page)).toHaveText("draft kept");
  await expectFollowing(page);

  const idleAfter = (idleTimeout: string | null) =>
    ns.kubectl("patch", "workspace/scribe", "--type=merge", "-p", JSON.stringify({ spec: { idleTimeout } }));
  await idleAfter("2s");
  await expect(page.getByText("The workspace is asleep, and saving wakes it.")).toBeVisible({ timeout: 60_000 });
  await ns.kubectl("wait", "pod", "--selector=ptyard.dev/workspace=scribe", "--for=delete", "--timeout=60s");

  const calls: string[] = [];
  page.on("request", (request) => request.url().includes("/proxy/") && calls.push(request.url()));
  await page.reload();
  await append(page, " asleep");
  await audit(page, "files-asleep");
  expect(calls).toEqual([]);
  expect(await ns.kubectl("get", "workspace/scribe", "-o=jsonpath={.status.phase}")).toBe("Sleeping");

  await idleAfter("1h");
  await page.keyboard.press("Control+s");
  await expectSaved(page);
  expect(await ns.ptyard("run", "scribe", "cat notes.txt")).toBe("draft kept asleep\n");
  await ns.kubectl("delete", "workspace/scribe", "--wait=false");
});

test("a role that may only read files is offered no change", async ({ page, ns, folder }) => {
  const kubeconfig = join(folder, "kubeconfig");
  const user = await ns.addUser(kubeconfig, "file-reader");
  const rules = [{ apiGroups: ["connect.ptyard.dev"], resources: ["workspaces/proxy"], verbs: ["get", "create"] }];
  await ns.kubectl("create", "role", "file-reader", "--verb=get", "--resource=configmaps");
  await ns.kubectl("patch", "role/file-reader", "--type=merge", "-p", JSON.stringify({ rules }));
  await ns.kubectl("create", "rolebinding", "file-reader", "--role=file-reader", `--user=${user}`);
  await ns.kubectl("create", "rolebinding", "file-viewer", "--clusterrole=ptyard-view", `--user=${user}`);
  await ns.run("mkdir guarded; echo words >guarded/a");

  const ui = await startUi(ns, kubeconfig);
  try {
    await page.goto(ui.link);
    await page.goto(`${ui.origin}/#/workspaces/${ns.name}/demo/files?path=guarded`);
    for (const name of ["Upload", "New file", "Delete a"]) {
      await expect(button(page, name)).toHaveAccessibleDescription(/right to (update|delete) workspaces\/proxy/);
    }

    await page.getByRole("link", { name: "a", exact: true }).click();
    await expect(page.getByText("right to update workspaces/proxy")).toBeVisible();
    await editor(page).press("x");
    await expect(editor(page)).toHaveText("words");
  } finally {
    ui.stop();
  }
});
