// Frame times while a diff of 10,000 lines is scrolled. Run it with `npx tsx bench/diff.ts`.

import { measureScroll, mount, report, withBrowser } from "./frames";

await withBrowser(async (page) => {
  await mount(page, "bench/diff-page.tsx");
  const diff = page.getByRole("region", { name: "Diff" });
  await diff.locator(".syntax-keyword").first().waitFor();

  const firstFrame = await page.evaluate(() => performance.getEntriesByName("first frame")[0]?.duration ?? NaN);
  console.log(`${await page.title()}: parsed and drawn in ${firstFrame.toFixed(0)} ms`);

  report("120 px a frame", await measureScroll(diff));
  await diff.evaluate((element) => element.scrollTo(0, 0));
  report("600 px a frame, to the end", await measureScroll(diff, { pixelsPerFrame: 600 }));
  console.log(`${await page.locator("body *").count()} elements in the page`);
});
