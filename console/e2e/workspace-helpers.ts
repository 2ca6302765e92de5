import type { Locator, Page } from "@playwright/test";
import type { Namespace } from "./cluster";

export function tab(page: Page, name: string): Locator {
  return page.getByRole("navigation", { name: "Workspace" }).getByRole("link", { name });
}

/** The two lists of the dialog that is open. */
export const goes = (page: Page): Locator => page.getByRole("dialog").getByRole("list", { name: "What goes" });
export const stays = (page: Page): Locator => page.getByRole("dialog").getByRole("list", { name: "What stays" });

export const badge = (page: Page): Locator => page.locator(".workspace-header .badge");

export function patchSpec(ns: Namespace, workspace: string, spec: object): Promise<string> {
  return ns.kubectl("patch", `workspace/${workspace}`, "--type=merge", `-p=${JSON.stringify({ spec })}`);
}

/** Nothing if there is no such object. */
export function uidOf(ns: Namespace, object: string): Promise<string> {
  return ns.kubectl("get", object, "--ignore-not-found", "-o=jsonpath={.metadata.uid}");
}
