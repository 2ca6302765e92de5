// Frame times while a board of 1,000 tasks is scrolled. Run it with `npx tsx bench/board.ts`.

import { measureScroll, mount, report, withBrowser } from "./frames";

await withBrowser(async (page) => {
  await mount(page, "bench/board-page.tsx");
  const column = page.locator(".task-cards");
  await column.getByRole("link").nth(3).waitFor();

  const firstFrame = await page.evaluate(() => performance.getEntriesByName("first frame")[0]?.duration ?? NaN);
  console.log(`1,000 tasks in one column: sorted and drawn in ${firstFrame.toFixed(0)} ms`);

  report("120 px a frame", await measureScroll(column));
  await column.evaluate((element) => element.scrollTo(0, 0));
  report("600 px a frame, to the end", await measureScroll(column, { pixelsPerFrame: 600 }));

  await column.evaluate((element) => element.scrollTo(0, 0));
  await page.evaluate(() => dispatchEvent(new Event("churn")));
  report("120 px a frame, while 20 tasks change each second", await measureScroll(column));
  console.log(`${await page.locator("body *").count()} elements in the page`);
});
