import { useLayoutEffect, useRef } from "preact/hooks";

/** For work that ends in a dialog, which must not open over a page that the person has moved on to. */
export function useIsMounted(): () => boolean {
  const isMounted = useRef(true);
  useLayoutEffect(() => () => void (isMounted.current = false), []);
  return () => isMounted.current;
}
