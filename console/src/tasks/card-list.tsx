// One column's cards. Only those in sight are in the page, so the arrow keys lead through them and Tab leaves them.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Inventory } from "../state/inventory";
import { useNow } from "../state/now";
import { indexAfterKey } from "../ui/list-keys";
import { useVirtualList } from "../ui/use-virtual-list";
import { TaskCard } from "./card";
import { familyOf } from "./family";
import type { Entry } from "./lanes";

/** A card and the gap below it, in pixels. */
const ROW_HEIGHT = 140;

interface Props {
  entries: Entry[];
  all: Inventory;
  showNamespace: boolean;
}

export function CardList({ entries, all, showNamespace }: Props): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const now = useNow();
  const last = entries.length - 1;

  // The cursor follows its task as others come and go, and stays in its place if that task leaves the column.
  const [cursor, setCursor] = useState({ uid: "", index: 0 });
  const found = entries.findIndex(({ task }) => task.metadata.uid === cursor.uid);
  const current = found >= 0 ? found : Math.min(cursor.index, last);
  const moveCursor = (index: number) => setCursor({ uid: entries[index]?.task.metadata.uid ?? "", index });

  const list = useVirtualList({
    count: entries.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 3,
    pinned: current,
  });

  // A browser drops the focus when its element is removed or moved, so this is read before the page changes.
  const hadFocus = scroller.current?.contains(document.activeElement) ?? false;
  useLayoutEffect(() => {
    if (hadFocus) scroller.current?.querySelector<HTMLElement>("a[tabindex='0']")?.focus({ preventScroll: true });
  });

  function onKeyDown(event: KeyboardEvent) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;

    const page = Math.max(1, Math.floor((scroller.current?.clientHeight ?? 0) / ROW_HEIGHT));
    const index = indexAfterKey(event.key, current, entries.length, page);
    if (index === undefined) return;

    event.preventDefault();
    moveCursor(index);
    list.scrollToIndex(index);
  }

  return (
    <div class="task-cards" ref={scroller} onKeyDown={onKeyDown}>
      <ul style={{ height: `${list.getTotalSize()}px` }}>
        {list.getVirtualItems().map(({ index, start }) => {
          const entry = entries[index]!;
          return (
            <li
              key={entry.task.metadata.uid}
              aria-posinset={index + 1}
              aria-setsize={entries.length}
              style={{ height: `${ROW_HEIGHT}px`, transform: `translateY(${start}px)` }}
            >
              <TaskCard
                entry={entry}
                spend={familyOf(entry.task, all).spend}
                now={now}
                showNamespace={showNamespace}
                isTabStop={index === current}
                onFocus={() => moveCursor(index)}
              />
            </li>
          );
        })}
      </ul>
    </div>
  );
}
