import {
  defaultRangeExtractor,
  elementScroll,
  observeElementOffset,
  observeElementRect,
  Virtualizer,
  type PartialKeys,
  type Range,
  type VirtualizerOptions,
} from "@tanstack/virtual-core";
import { useCallback, useLayoutEffect, useState } from "preact/hooks";

export type VirtualList = Virtualizer<HTMLElement, HTMLElement>;

type LibraryOptions = VirtualizerOptions<HTMLElement, HTMLElement>;

export type VirtualListOptions = PartialKeys<
  LibraryOptions,
  "observeElementRect" | "observeElementOffset" | "scrollToFn"
> & {
  /** A row that stays in the page while it is out of sight, so that it keeps the focus. */
  pinned?: number;
};

/** Draws only the rows of a long list that are in sight. The options and the result are those of TanStack Virtual. */
export function useVirtualList({ pinned, ...given }: VirtualListOptions): VirtualList {
  const [, setRound] = useState(0);

  const rangeExtractor = useCallback(
    (range: Range) => {
      const indexes = defaultRangeExtractor(range);
      if (pinned === undefined || pinned < 0 || pinned >= range.count || indexes.includes(pinned)) return indexes;
      return [...indexes, pinned].sort((a, b) => a - b);
    },
    [pinned],
  );

  const options: LibraryOptions = {
    observeElementRect,
    observeElementOffset,
    scrollToFn: elementScroll,
    rangeExtractor,
    overscan: 8,
    ...given,
    onChange(instance, sync) {
      setRound((round) => round + 1);
      given.onChange?.(instance, sync);
    },
  };

  const [list] = useState(() => new Virtualizer(options));
  list.setOptions(options);

  useLayoutEffect(() => list._didMount(), [list]);
  useLayoutEffect(() => list._willUpdate());
  return list;
}
