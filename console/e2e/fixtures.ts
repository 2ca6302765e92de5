import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test as base, expect, type Page } from "@playwright/test";
import { Namespace, opencodeSpec, startUi, type Ui } from "./cluster";

export { expect };

/** Markup that would load a file and run code if anything took it for HTML. */
export const HOSTILE = "<img src=x onerror=alert(1)>";

interface Fixtures {
  /** Opens a route of the namespace's workspaces, such as `demo/files`. */
  visit: (route: string) => Promise<void>;
  /** Makes a Shell in `demo`, opens it, and waits for its prompt. */
  openShell: (name: string) => Promise<void>;
  /** Opens any route, such as `tasks`. */
  open: (route: string) => Promise<void>;
  /** Like `open`, as a second person who has one of the chart's roles in the namespace. */
  openAs: (role: Role, route: string) => Promise<void>;
  /** Like `visit`, as that person. */
  visitAs: (role: Role, route: string) => Promise<void>;
}

export type Role = "view" | "use" | "manage";

interface WorkerFixtures {
  ns: Namespace;
  ui: Ui;
  /** A temporary folder, for kubeconfigs. */
  folder: string;
  /** The `ptyard ui` of a person who has a role. It starts when it is first asked for. */
  uiAs: (role: Role) => Promise<Ui>;
}

export const test = base.extend<Fixtures, WorkerFixtures>({
  ns: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const ns = await Namespace.create();
      try {
        await ns.add("Workspace", "demo", { ...(await opencodeSpec()), storage: { ephemeral: true } });
        // Starting opencode takes the most time, which a run of tests that need no conversation can save.
        if (!process.env.CONSOLE_NO_AGENT) {
          await ns.add("AgentSession", "demo", { workspace: "demo", prompt: "say Ready." });
        }
        await ns.phase("workspace/demo", "Running");
        await use(ns);
      } finally {
        await ns.remove();
      }
    },
    { scope: "worker" },
  ],

  ui: [
    async ({ ns }, use) => {
      const ui = await startUi(ns);
      await use(ui);
      ui.stop();
    },
    { scope: "worker" },
  ],

  folder: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const folder = await mkdtemp(join(tmpdir(), "ptyard-console-"));
      await use(folder);
      await rm(folder, { recursive: true });
    },
    { scope: "worker" },
  ],

  uiAs: [
    async ({ ns, folder }, use) => {
      const started = new Map<Role, Ui>();

      await use(async (role) => {
        const known = started.get(role);
        if (known) return known;

        const kubeconfig = join(folder, role);
        await ns.writeKubeconfig(kubeconfig, `ptyard-${role}`);
        const ui = await startUi(ns, kubeconfig);
        started.set(role, ui);
        return ui;
      });

      for (const ui of started.values()) ui.stop();
    },
    { scope: "worker" },
  ],

  // Every test also checks that the page keeps to its own host and its policy, and neither throws nor opens anything.
  page: async ({ page }, use) => {
    const offences: string[] = [];
    const check = (url: string) => {
      const { host } = new URL(url.replace(/^blob:/, ""));
      if (!host.startsWith("127.0.0.1:") || (page.url().startsWith("http") && host !== new URL(page.url()).host)) {
        offences.push(`requested ${url}`);
      }
    };
    page.on("request", (request) => request.isNavigationRequest() || check(request.url()));
    page.on("websocket", (socket) => check(socket.url()));
    page.on("pageerror", (error) => offences.push(`threw ${error.stack}`));
    page.on("popup", (popup) => offences.push(`opened ${popup.url()}`));
    page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && offences.push(line.text()));
    page.on("dialog", (dialog) => {
      // The page may ask before it is left with unsaved work.
      if (dialog.type() === "beforeunload") return dialog.accept();
      offences.push(`showed the dialog ${dialog.message()}`);
      return dialog.dismiss();
    });
    await use(page);
    expect(offences).toEqual([]);
    await expect(page.locator(".app main img, main script, main iframe")).toHaveCount(0);
  },

  open: async ({ page, ui }, use) => {
    await page.goto(ui.link);
    await use(async (route) => void (await page.goto(`${ui.origin}/#/${route}`)));
  },

  visit: async ({ open, ns }, use) => {
    await use((route) => open(`workspaces/${ns.name}/${route}`));
  },

  openAs: async ({ page, uiAs }, use) => {
    await use(async (role, route) => {
      const ui = await uiAs(role);
      if (!page.url().startsWith(`${ui.origin}/`)) await page.goto(ui.link);
      await page.goto(`${ui.origin}/#/${route}`);
    });
  },

  visitAs: async ({ openAs, ns }, use) => {
    await use((role, route) => openAs(role, `workspaces/${ns.name}/${route}`));
  },

  openShell: async ({ page, ns, visit }, use) => {
    await use(async (name) => {
      await ns.add("Shell", `demo.${name}`, { workspace: "demo" });
      await visit(`demo/terminals?shell=demo.${name}`);
      await expect(terminal(page)).toContainText("/workspace$");
    });
  },
});

export const terminal = (page: Page) => page.locator(".xterm-rows");

/** The rows that the browser has drawn. */
export async function screenRows(page: Page): Promise<string[]> {
  const rows = await terminal(page).locator("> div").allTextContents();
  return rows.map((row) => row.replaceAll("\u00a0", " ").trimEnd());
}

export async function typeLine(page: Page, line: string) {
  await page.keyboard.insertText(line);
  await page.keyboard.press("Enter");
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
