import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Namespace, startUi } from "./cluster";
import { expect, test } from "./fixtures";

const TASKS = 1000;
/** Each kubectl sends its objects one after another. */
const SENDERS = 4;

const nameOf = (index: number) => `task-${String(index).padStart(4, "0")}`;

/** Their template's queue is paused, so they get no pod, and their priorities fix their order. */
async function queueTasks(ns: Namespace, folder: string) {
  await ns.add("WorkspaceTemplate", "paused", { maxTasks: 0 });

  const tasks = Array.from({ length: TASKS }, (_, index) => ({
    apiVersion: "ptyard.dev/v1alpha1",
    kind: "AgentTask",
    metadata: { name: nameOf(index) },
    spec: { template: "paused", prompt: `Do chore ${index}.`, priority: -index },
  }));

  const sending = Array.from({ length: SENDERS }, async (_, sender) => {
    const file = join(folder, `tasks-${sender}.json`);
    const items = tasks.filter((_, index) => index % SENDERS === sender);
    await writeFile(file, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    await ns.kubectl("create", "--validate=false", "-f", file);
  });
  await Promise.all(sending);
}

test("a board of 1,000 tasks draws only those in sight, and the keyboard reaches them all", async ({
  page,
  folder,
}) => {
  test.setTimeout(180_000);
  const ns = await Namespace.create();
  const ui = await startUi(ns);

  try {
    await ns.add("AgentTask", "blocked", { template: "missing", prompt: "Wait." });
    await queueTasks(ns, folder);
    await page.goto(ui.link);
    await page.goto(`${ui.origin}/#/tasks`);

    const queued = page.getByRole("region", { name: "Queued" });
    const focused = page.locator(":focus");
    await expect(queued.locator("header")).toContainText("1,000");
    await expect(page.getByRole("region", { name: "Waiting" })).toContainText("blocked");

    async function press(key: string, name: string) {
      await page.keyboard.press(key);
      await expect(focused).toContainText(name);
      await expect(focused).toBeInViewport();
      expect(await page.locator("main *").count()).toBeLessThan(600);
    }

    await page.getByRole("button", { name: "New task" }).focus();
    await press("Tab", nameOf(0));
    await press("ArrowDown", nameOf(1));
    await press("End", nameOf(999));
    await press("PageUp", nameOf(995));
    await press("ArrowRight", "blocked");
    await press("Shift+Tab", nameOf(995));

    // The focus outlasts a scroll away from its card, and the card itself.
    await queued.locator(".task-cards").evaluate((list) => list.scrollTo({ top: list.scrollHeight / 2 }));
    await expect(queued.getByText(nameOf(501))).toBeInViewport();
    await press("ArrowUp", nameOf(994));
    await ns.kubectl("delete", "agenttask", nameOf(994));
    await expect(focused).toContainText(nameOf(995));

    await page.keyboard.press("Enter");
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(nameOf(995));
  } finally {
    ui.stop();
    await ns.remove();
  }
});
