// The page that bench/diff.ts scrolls: a generated patch of TypeScript, in the review's own components.

import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { render } from "preact";
import "../src/styles/theme.css";
import "../src/styles/controls.css";
import type { AgentSession } from "../src/api/resources";
import { DiffBrowser } from "../src/review/diff-browser";
import { readPatch } from "../src/review/patch";
import { useComments } from "../src/review/use-comments";

const SESSION = { metadata: { uid: "bench" } } as AgentSession;

const FILES = 20;
/** Each is five lines of the diff: three unchanged, one removed and one added. */
const FUNCTIONS = 100;

function source(unit: string): string {
  const functions = Array.from({ length: FUNCTIONS }, (_, index) => {
    // Every tenth comment is long enough to wrap, so that rows differ in height.
    const comment = "Adds up the prices of an order. ".repeat(index % 10 === 0 ? 6 : 1);
    return `// ${comment}
export function total${index}(items: Item[]): string {
  return format(items.reduce((sum, item) => sum + item.${unit}, ${index}), "${unit}");
}
`;
  });
  return functions.join("");
}

function filePatch(index: number): string {
  const path = `src/part-${index % 4}/totals-${index}.ts`;
  const options = { headerOptions: FILE_HEADERS_ONLY };
  const patch = createTwoFilesPatch(
    `a/${path}`,
    `b/${path}`,
    source("euros"),
    source("cents"),
    undefined,
    undefined,
    options,
  );
  return `diff --git a/${path} b/${path}\n${patch}`;
}

const bytes = new TextEncoder().encode(Array.from({ length: FILES }, (_, index) => filePatch(index)).join(""));

performance.mark("received");
const { files } = readPatch(bytes);

function Page() {
  const store = useComments(SESSION);
  return (
    <div class="review">
      <DiffBrowser files={files} comments={[]} store={store} onOpen={() => {}} onComment={() => {}} />
    </div>
  );
}

render(<Page />, document.body);
requestAnimationFrame(() => setTimeout(() => performance.measure("first frame", "received")));
document.title = `${files.flatMap((file) => file.hunks.flatMap((hunk) => hunk.lines)).length} lines`;
