import { randomBytes } from "node:crypto";
import type { Locator, Page } from "@playwright/test";
import type { Namespace } from "./cluster";
import { button, expect, test as base } from "./fixtures";

export interface Chat {
  /** Its name within the workspace `demo`. */
  name: string;
  /** As the command line names it. */
  target: string;
  /** As `visit` takes it. */
  route: string;
}

/** `chat` is a new conversation with the real opencode, open in the page. It is deleted afterwards. */
export const test = base.extend<{ chat: Chat }>({
  chat: async ({ page, ns, visit }, use) => {
    const name = `talk-${randomBytes(3).toString("hex")}`;
    const route = `demo/agent?agent=demo.${name}`;
    await ns.add("AgentSession", `demo.${name}`, { workspace: "demo" });
    await visit(route);
    await expect(page.getByText("Nothing has been said yet")).toBeVisible();

    await use({ name, target: `demo/${name}`, route });
    await ns.kubectl("delete", `agentsession/demo.${name}`, "--ignore-not-found");
  },
});

/** opencode starts with the workspace, while other tests run. */
export const waitForAgent = (ns: Namespace): Promise<string> =>
  ns.kubectl("wait", "agentsession/demo", "--for=condition=Complete", "--timeout=80s");

export const promptField = (page: Page): Locator => page.getByRole("textbox", { name: "Prompt", exact: true });
export const outgoing = (page: Page): Locator => page.getByRole("article", { name: "Outgoing prompt" });
export const request = (page: Page): Locator => page.getByRole("article", { name: "Request for permission" });
export const card = (page: Page, name: string): Locator => page.getByRole("article", { name });

/** Sends the scripted model's directives, one a line. */
export async function prompt(page: Page, ...directives: string[]): Promise<void> {
  await promptField(page).fill(directives.join("\n"));
  await button(page, "Send").click();
  await expect(promptField(page)).toHaveValue("");
  await expect(outgoing(page)).toHaveCount(0);
}
