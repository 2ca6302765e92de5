// A virtual list with one tab stop, which the arrow keys move. That row stays in the page, so it keeps the focus.

import { defaultRangeExtractor, type Range } from "@tanstack/virtual-core";
import type { RefObject } from "preact";
import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useVirtualList, type VirtualList } from "../ui/use-virtual-list";

export interface RovingList {
  scroller: RefObject<HTMLDivElement | null>;
  list: VirtualList;
  /** The index of the row that is the tab stop. Its control must have `data-cursor`. */
  cursor: number;
  setCursor: (index: number) => void;
  /** Moves the focus too, and does not scroll. */
  focus: (index: number) => void;
}

/** New `rows` lay the whole list out again. `kept` is one more row that stays in the page. */
export function useRovingList<T extends { key: string }>(
  rows: T[],
  heightOf: (row: T) => number,
  kept = -1,
): RovingList {
  const scroller = useRef<HTMLDivElement>(null);
  const [position, setPosition] = useState({ key: "", index: 0, takesFocus: false });

  // The cursor follows its row when rows come and go, and stays about where it was if that row has gone.
  const cursor = useMemo(() => {
    if (rows[position.index]?.key === position.key) return position.index;
    const index = rows.findIndex((row) => row.key === position.key);
    return index >= 0 ? index : Math.min(position.index, rows.length - 1);
  }, [rows, position]);

  const list = useVirtualList({
    count: rows.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => rows[index]?.key ?? index, [rows]),
    estimateSize: (index) => heightOf(rows[index]!),
    rangeExtractor: useCallback(
      (range: Range) => {
        const pinned = [cursor, kept].filter((index) => index >= 0 && index < range.count);
        return [...new Set([...defaultRangeExtractor(range), ...pinned])].sort((a, b) => a - b);
      },
      [cursor, kept],
    ),
  });

  useLayoutEffect(() => {
    if (!position.takesFocus) return;
    scroller.current?.querySelector<HTMLElement>("[data-cursor]")?.focus({ preventScroll: true });
  }, [position]);

  const move = (index: number, takesFocus: boolean) => setPosition({ key: rows[index]?.key ?? "", index, takesFocus });
  return { scroller, list, cursor, setCursor: (index) => move(index, false), focus: (index) => move(index, true) };
}
