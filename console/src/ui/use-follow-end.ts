import type { RefObject } from "preact";
import { useCallback, useLayoutEffect, useRef } from "preact/hooks";

/** A reader who is this near the end, in pixels, is taken along as it grows. */
const NEAR_END = 48;

const isNearEnd = (element: Element): boolean =>
  element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END;

export interface FollowEnd<E> {
  ref: RefObject<E | null>;
  onScroll: () => void;
  /** Goes to the end, unless the reader has scrolled up. */
  follow: () => void;
  /** Goes to the end, wherever the reader was. */
  resume: () => void;
}

/** Keeps a scrolling element at its end as `content` changes, while `isOn` and until the reader scrolls up. */
export function useFollowEnd<E extends HTMLElement = HTMLDivElement>(content: unknown, isOn = true): FollowEnd<E> {
  const ref = useRef<E>(null);
  const isFollowing = useRef(true);
  const lastTop = useRef(0);

  const follow = useCallback(() => {
    if (isOn && isFollowing.current) ref.current?.scrollTo({ top: ref.current.scrollHeight });
  }, [isOn]);

  // Its size changes with what lies beside it, such as a prompt of several lines. It may first appear with its content.
  useLayoutEffect(() => {
    follow();
    const observer = new ResizeObserver(follow);
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, [follow, content]);

  function onScroll() {
    const element = ref.current;
    if (!element) return;

    // The event comes a frame late, by when the content may have grown again. So only a move up ends the following.
    if (isNearEnd(element)) isFollowing.current = true;
    else if (element.scrollTop < lastTop.current) isFollowing.current = false;
    lastTop.current = element.scrollTop;
  }

  function resume() {
    isFollowing.current = true;
    follow();
  }

  return { ref, onScroll, follow, resume };
}
