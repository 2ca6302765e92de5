import { useLayoutEffect, useState } from "preact/hooks";

/** A value that components can follow. */
export class Cell<T> {
  private readonly listeners = new Set<(value: T) => void>();

  constructor(private current: T) {}

  get value(): T {
    return this.current;
  }

  set(value: T): void {
    this.current = value;
    for (const listener of this.listeners) listener(value);
  }

  subscribe(listener: (value: T) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useCell<T>(cell: Cell<T>): T {
  const [, setSeen] = useState(cell.value);
  useLayoutEffect(() => {
    setSeen(cell.value);
    return cell.subscribe(setSeen);
  }, [cell]);
  return cell.value;
}
