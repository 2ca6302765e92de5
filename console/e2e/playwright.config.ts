import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const folders = (process.env.PATH ?? "").split(delimiter);
const executablePath = folders.map((folder) => join(folder, "chromium")).find((path) => existsSync(path));
if (!executablePath) throw new Error("these tests need `chromium` on PATH");

const OF_AGENTS = /\/(agent|connection|fleet|review|tasks)[a-z-]*\.spec\.ts$/;

export default defineConfig({
  outputDir: "../test-results",
  // A project's tests run in order and share one workspace, since starting a pod and opencode takes longer than most of
  // them. The two projects run side by side, each in namespaces of its own, because both spend much of their time waiting.
  workers: 2,
  projects: [
    { name: "agents", workers: 1, testMatch: OF_AGENTS },
    { name: "workspaces", workers: 1, testIgnore: OF_AGENTS },
  ],
  forbidOnly: true,
  reporter: "list",
  timeout: 90_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    viewport: { width: 1280, height: 800 },
    // Without a GPU, animation takes processor time from the cluster under test.
    contextOptions: { reducedMotion: "reduce" },
    screenshot: "only-on-failure",
    launchOptions: { executablePath, args: ["--disable-gpu", "--disable-quic"] },
  },
});
