import type { Listing } from "@ptyard/sdk/web";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { go } from "../state/route";
import { Button } from "../ui/button";
import { limits } from "./limits";
import type { Place } from "./place";

/** For each page that Next has led to, the page that it came from. The API lists only forwards. */
const previousPages = new Map<string, string | undefined>();

/** Each page has buttons of its own, so the one that was pressed hands the focus to its successor. */
let pressed: string | undefined;

export function Pages({ place, listing }: { place: Place; listing: Listing }): VNode {
  const { route, resource, path } = place;
  const keyOf = (after = "") => `${resource.metadata.uid}/${path}/${after}`;
  const knowsPrevious = !route.after || previousPages.has(keyOf(route.after));

  const buttons = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (pressed) buttons.current?.querySelector<HTMLElement>(`[name=${pressed}]`)?.focus();
    pressed = undefined;
  }, []);

  function previous() {
    pressed = "previous";
    go({ ...route, after: previousPages.get(keyOf(route.after)) });
  }

  function next() {
    const after = listing.entries.at(-1)?.name;
    if (previousPages.size >= limits.rememberedPages) previousPages.clear();
    previousPages.set(keyOf(after), route.after);

    pressed = "next";
    go({ ...route, after });
  }

  return (
    <nav ref={buttons} class="row" aria-label="Pages">
      <Button name="previous" blocked={route.after ? undefined : "This is the first page."} onClick={previous}>
        {knowsPrevious ? "Previous" : "First page"}
      </Button>
      <Button name="next" blocked={listing.more ? undefined : "This is the last page."} onClick={next}>
        Next
      </Button>
    </nav>
  );
}
