import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** Holds controls that go once they have done their job. The focus then moves to the item that they were part of. */
export function FocusKeeper({ children }: { children: ComponentChildren }): VNode {
  const holder = useRef<HTMLDivElement>(null);

  useLayoutEffect(() => {
    const element = holder.current;
    return () => {
      if (!element?.contains(document.activeElement)) return;
      element.closest<HTMLElement>("[tabindex]")?.focus({ preventScroll: true });
    };
  }, []);

  return (
    <div class="focus-keeper" ref={holder}>
      {children}
    </div>
  );
}
