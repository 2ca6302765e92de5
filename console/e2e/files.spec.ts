import { readFile } from "node:fs/promises";
import { audit } from "./audit";
import { append, confirm, editor, expectFollowing, giveName, listed } from "./files-helpers";
import { button, expect, HOSTILE, test } from "./fixtures";

test("hostile names and contents stay text, and download as they are", async ({ page, ns, visit }) => {
  const name = `${HOSTILE} %2e#?.html`;
  const contents = `<script>alert(1)</script>${HOSTILE}`;
  await ns.run(`mkdir ./~; printf %s '${contents}' >'./~/${name}'; touch ./~/$'a\\u202etxt.exe'`);

  await visit("demo/files");
  await page.getByRole("link", { name: "~", exact: true }).click();
  await expect(page.getByRole("link", { name: "a\ufffdtxt.exe" })).toBeVisible();
  await page.getByRole("link", { name }).click();
  await page.reload();
  await expect(editor(page)).toContainText(contents);

  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()]);
  expect(await readFile(await download.path(), "utf8")).toBe(contents);

  await visit("demo/files?path=missing");
  await expect(page.getByRole("alert")).toContainText("missing");
});

test("Back keeps the page of a long folder", async ({ page, ns, visit }) => {
  await ns.run("mkdir many; touch many/{001..401}");
  await visit("demo/files?path=many");
  await expect(listed(page)).toHaveCount(200);
  await button(page, "Next").click();
  await expect(listed(page).first()).toHaveText("201");
  await button(page, "Next").press("Enter");
  await expect(listed(page)).toHaveText(["401"]);
  await expect(button(page, "Next")).toBeFocused();

  await page.getByRole("link", { name: "401" }).click();
  await expect(editor(page)).toBeVisible();
  await page.goBack();
  await expect(listed(page)).toHaveText(["401"]);
  await button(page, "Previous").click();
  await expect(listed(page).first()).toHaveText("201");
});

test("files and folders with odd names are made, renamed and deleted", async ({ page, ns, visit }) => {
  const folder = " 100% é#日本?";
  await ns.run("mkdir tidy; echo kept >tidy/taken; echo x >tidy/$'two\\nlines'; ln -s taken tidy/link");
  await visit("demo/files?path=tidy");
  await expect(listed(page)).toHaveText(["link", "taken", "two↵lines"]);

  await giveName(page, "New file", "taken", "Create");
  await expect(page.getByRole("dialog")).toContainText("already has “taken”");
  await confirm(page, "Cancel");
  await giveName(page, "Rename two↵lines", "taken", "Rename");
  await expect(page.getByRole("dialog")).toContainText("already has “taken”");
  await audit(page, "files-rename");
  await page.getByLabel("Name", { exact: true }).fill("one line");
  await confirm(page, "Rename");
  await expect(listed(page)).toHaveText(["link", "one line", "taken"]);

  await button(page, "Delete link").click();
  await expect(page.getByRole("dialog")).toContainText("only this link, and not “taken”");
  await confirm(page, "Delete");
  await expect(listed(page)).toHaveText(["one line", "taken"]);

  await giveName(page, "New folder", folder, "Create");
  await expect(page.getByText("This folder is empty")).toBeVisible();
  await giveName(page, "New file", "a+b%20.txt", "Create");
  await append(page, "not saved");
  await page.getByRole("link", { name: "tidy", exact: true }).click();
  await giveName(page, `Rename ${folder}`, `${folder}&`, "Rename");
  await expect(page.getByLabel("Unsaved edits")).toContainText(`${folder}&/a+b%20.txt`);
  await audit(page, "files-folder");

  await button(page, `Delete ${folder}&`).click();
  await expect(page.getByRole("dialog")).toContainText("all that it holds: 1 file (0 B)");
  await expect(page.getByRole("dialog")).toContainText("Your unsaved edits");
  await expect(page.getByRole("dialog")).toContainText("demo:/workspace/tidy/");
  await ns.run(`cd tidy/' 100% '*'?&' && ls a+b%20.txt && mkdir late && echo abc >late/work; cd /workspace`);
  await confirm(page, "Delete");
  await expect(page.getByRole("dialog")).toContainText("nothing was deleted");
  await expect(page.getByRole("dialog")).toContainText("2 files and 1 folder (4 B)");
  await audit(page, "files-delete");
  await confirm(page, "Delete");

  await expect(listed(page)).toHaveText(["one line", "taken"]);
  await expect(page.getByLabel("Unsaved edits")).toBeHidden();
  expect(await ns.run("cat tidy/*")).toBe("x\nkept\n");
});

test("leaving a folder withdraws a question about deleting that has not opened yet", async ({ page, ns, visit }) => {
  await ns.run("mkdir -p vast/tree");
  await visit("demo/files?path=vast");
  await page.route(/recursive=true/, () => {});
  const counting = page.waitForRequest(/recursive=true/);
  await button(page, "Delete tree").click();
  await counting;

  const withdrawn = page.waitForEvent("requestfailed", (request) => request.url().includes("recursive=true"));
  await page.getByRole("link", { name: "Details" }).click();
  await withdrawn;
  await expect(page.getByText(/Could not delete|Delete tree/)).toBeHidden();
});

test("a listing follows changes, says when it does not, and catches up", async ({ page, ns, visit }) => {
  await ns.run("mkdir busy");
  await page.clock.install();
  await visit("demo/files?path=busy");
  await expectFollowing(page);
  await ns.run("touch busy/a");
  await expect(listed(page)).toHaveText(["a"]);

  await ns.run("rm -r busy");
  await expect(page.getByText("This folder was deleted or moved")).toBeVisible();
  await ns.run("mkdir busy; touch busy/b");
  await expect(listed(page)).toHaveText(["b"]);
  await expectFollowing(page);

  // With nobody there it hangs up, so that a busy folder cannot keep the workspace awake.
  const hungUp = page.waitForEvent("requestfailed", (request) => /busy\?op=watch/.test(request.url()));
  await page.clock.fastForward("10:01");
  await expect(page.getByText("Paused while you are away")).toBeVisible();
  await hungUp;
  await ns.run("touch busy/c");

  await page.context().setOffline(true);
  await page.keyboard.press("Shift");
  await expect(page.getByText("Not following changes")).toBeVisible();
  await expect(page.getByText("This may be out of date: ")).toBeVisible();
  await page.context().setOffline(false);
  await expect(listed(page)).toHaveText(["b", "c"]);
  await expectFollowing(page);
});

test("the view role is told why it can neither read nor upload", async ({ page, visitAs }) => {
  await visitAs("view", "demo/files");
  await expect(page.getByText("You may not read this workspace's files")).toBeVisible();
  await expect(button(page, "Upload")).toBeDisabled();
  await expect(button(page, "Upload")).toHaveAccessibleDescription(/workspaces\/proxy/);
  await audit(page, "files-forbidden");
});
