// What frames both a folder and a file.

import { ChevronRight, PencilLine } from "lucide-preact";
import { type ComponentChildren, Fragment, type VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { href } from "../state/route";
import type { Tone } from "../status";
import { harmless } from "../text";
import { Notice } from "../ui/states";
import { editedPaths } from "./edits";
import type { Following } from "./follow";
import { limits } from "./limits";
import { shown } from "./paths";
import { type Place, routeTo } from "./place";

/** Its children are the controls for the path. */
export function PathBar({ place, children }: { place: Place; children?: ComponentChildren }): VNode {
  const segments = place.path ? place.path.split("/") : [];
  const crumbs = useRef<HTMLElement>(null);
  useLayoutEffect(() => crumbs.current?.scrollTo({ left: crumbs.current.scrollWidth }), []);

  return (
    <>
      <div class="bar path-bar">
        <nav ref={crumbs} class="crumbs grow" aria-label="Path">
          <a href={href(routeTo(place, ""))}>/workspace</a>
          {segments.map((segment, index) => (
            <Fragment key={index}>
              <ChevronRight />
              <a href={href(routeTo(place, segments.slice(0, index + 1).join("/")))}>
                <bdi>{shown(segment)}</bdi>
              </a>
            </Fragment>
          ))}
        </nav>
        {children && <div class="path-actions">{children}</div>}
      </div>
      <OtherEdits place={place} />
    </>
  );
}

/** These links also lead to the edits of a file that is gone, which no listing shows. */
function OtherEdits({ place }: { place: Place }) {
  const paths = editedPaths({ ...place, path: "" }).filter((path) => path !== place.path);
  if (paths.length === 0) return null;

  return (
    <nav class="other-edits" aria-label="Unsaved edits">
      <PencilLine class="attention" />
      <span>Unsaved edits in</span>
      {paths.slice(0, limits.pageEntries).map((path) => (
        <a key={path} href={href(routeTo(place, path))}>
          <bdi>{shown(path)}</bdi>
        </a>
      ))}
    </nav>
  );
}

export function StaleNotice({ following, error }: { following: Following; error?: string }): VNode | null {
  const cause = following.state === "broken" ? following.cause : error;
  if (!cause) return null;
  return <Notice tone="attention">This may be out of date: {harmless(cause)}</Notice>;
}

const FOLLOWING: Record<Following["state"], { label: string; tone: Tone }> = {
  starting: { label: "Connecting…", tone: "quiet" },
  live: { label: "Following changes", tone: "good" },
  away: { label: "Paused while you are away", tone: "quiet" },
  broken: { label: "Not following changes. Trying again…", tone: "attention" },
};

export function FollowingStatus({ following }: { following: Following }): VNode {
  const { label, tone } = FOLLOWING[following.state];
  return (
    <span class="row following">
      <span class={`dot ${tone}`} />
      <span class="clip">{label}</span>
    </span>
  );
}
