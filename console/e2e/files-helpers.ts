import type { Locator, Page } from "@playwright/test";
import { button, expect } from "./fixtures";

export const editor = (page: Page): Locator => page.getByRole("textbox", { name: "Contents" });

export const listed = (page: Page): Locator => page.locator("tbody .file-name");

/** Adds text at the end of the first line. */
export async function append(page: Page, text: string): Promise<void> {
  await expect(editor(page)).not.toHaveAttribute("aria-readonly");
  await editor(page).focus();
  await page.keyboard.press("Control+Home");
  await page.keyboard.press("End");
  await page.keyboard.type(text);
}

export async function expectSaved(page: Page): Promise<void> {
  await expect(page.getByText("Saved", { exact: true })).toBeVisible({ timeout: 60_000 });
}

export async function expectFollowing(page: Page): Promise<void> {
  await expect(page.getByText("Following changes", { exact: true })).toBeVisible();
}

export async function confirm(page: Page, action: string): Promise<void> {
  await page.getByRole("dialog").getByRole("button", { name: action, exact: true }).click();
}

export async function giveName(page: Page, opener: string, name: string, action: string): Promise<void> {
  await button(page, opener).click();
  await page.getByRole("dialog").getByLabel("Name").fill(name);
  await confirm(page, action);
}
