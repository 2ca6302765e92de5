const PAGE_ROWS = 20;

/** The index to which a key moves a list's cursor, if it is such a key. `page` is how many rows a page has. */
export function indexAfterKey(key: string, index: number, count: number, page = PAGE_ROWS): number | undefined {
  const targets: Record<string, number> = {
    ArrowDown: index + 1,
    ArrowUp: index - 1,
    PageDown: index + page,
    PageUp: index - page,
    Home: 0,
    End: count - 1,
  };

  const target = targets[key];
  return target === undefined ? undefined : Math.max(0, Math.min(target, count - 1));
}
