// What the benchmarks share: a browser, a page that needs no cluster, and the times of frames during a scroll.

import { existsSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { delimiter, join } from "node:path";
import { chromium, type Locator, type Page } from "@playwright/test";
import { build } from "esbuild";

/** A frame that takes longer has missed a refresh of a 60 Hz screen. */
const SLOW_MS = 25;

export interface ScrollOptions {
  pixelsPerFrame?: number;
  maxFrames?: number;
}

/** Times are in milliseconds. */
export interface Frames {
  frames: number;
  median: number;
  p95: number;
  worst: number;
  slow: number;
  /** The processor time of the page's main thread, which a busy machine changes far less than the others. */
  workPerFrame: number;
}

export async function withBrowser(run: (page: Page) => Promise<void>): Promise<void> {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = folders.map((folder) => join(folder, "chromium")).find((path) => existsSync(path));
  if (!executablePath) throw new Error("this benchmark needs `chromium` on PATH");

  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  try {
    console.log(`Chromium ${browser.version()}, ${cpus().length} × ${cpus()[0]?.model}, load ${loadavg()[0]}`);
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    page.on("pageerror", (error) => console.error(error));
    await run(page);
  } finally {
    await browser.close();
  }
}

/** Bundles `entry`, a path from the console's folder, and runs it in an empty page. */
export async function mount(page: Page, entry: string): Promise<void> {
  const { outputFiles } = await build({
    absWorkingDir: join(import.meta.dirname, ".."),
    entryPoints: { page: entry },
    outdir: "dist",
    tsconfig: "tsconfig.json",
    write: false,
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
  });

  // The page needs an origin for its storage. Every request is answered here, so nothing has to listen.
  await page.route("**/*", (route) => {
    const { pathname } = new URL(route.request().url());
    if (pathname === "/") {
      const body = `<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="/page.css"><script type="module" src="/page.js"></script>`;
      return route.fulfill({ contentType: "text/html", body });
    }

    const file = outputFiles.find(({ path }) => path.endsWith(pathname));
    if (!file) return route.abort();
    return route.fulfill({ contentType: pathname.endsWith(".css") ? "text/css" : "text/javascript", body: file.text });
  });
  await page.goto("http://localhost/");
}

/** Scrolls down by a step at each frame, until the end or `maxFrames`. */
export async function measureScroll(scroller: Locator, options: ScrollOptions = {}): Promise<Frames> {
  const { pixelsPerFrame = 120, maxFrames = 600 } = options;

  const session = await scroller.page().context().newCDPSession(scroller.page());
  await session.send("Performance.enable", { timeDomain: "threadTicks" });

  const times = await scroller.evaluate(
    async (element, { pixelsPerFrame, maxFrames }) => {
      const times: number[] = [];
      let previous = await new Promise<number>(requestAnimationFrame);

      while (times.length < maxFrames && element.scrollTop + element.clientHeight < element.scrollHeight - 1) {
        element.scrollTop += pixelsPerFrame;
        const now = await new Promise<number>(requestAnimationFrame);
        times.push(now - previous);
        previous = now;
      }
      return times;
    },
    { pixelsPerFrame, maxFrames },
  );
  if (times.length === 0) throw new Error("the element has nothing to scroll");

  const { metrics } = await session.send("Performance.getMetrics");
  const workSeconds = metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN;
  await session.detach();

  times.sort((a, b) => a - b);
  const percentile = (share: number) => times[Math.ceil(share * times.length) - 1] ?? 0;
  return {
    frames: times.length,
    median: percentile(0.5),
    p95: percentile(0.95),
    worst: percentile(1),
    slow: times.filter((time) => time > SLOW_MS).length,
    workPerFrame: (workSeconds * 1000) / times.length,
  };
}

export function report(name: string, { frames, median, p95, worst, slow, workPerFrame }: Frames): void {
  const times = `median ${median.toFixed(1)} ms, p95 ${p95.toFixed(1)} ms, worst ${worst.toFixed(1)} ms`;
  console.log(
    `${name}: ${frames} frames, ${times}, ${slow} over ${SLOW_MS} ms, ${workPerFrame.toFixed(1)} ms of work a frame`,
  );
}
