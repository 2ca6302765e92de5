import { useEffect, useState } from "preact/hooks";
import { limits } from "./limits";

const SIGNS_OF_LIFE = ["keydown", "pointerdown", "pointermove", "wheel", "visibilitychange"];

/** Whether the page is in sight and someone has used it lately. */
export function usePresence(): boolean {
  const [isPresent, setPresent] = useState(!document.hidden);

  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    function notice() {
      setPresent(!document.hidden);
      clearTimeout(timer);
      timer = setTimeout(() => setPresent(false), limits.awayMs);
    }

    const stop = new AbortController();
    for (const type of SIGNS_OF_LIFE) {
      document.addEventListener(type, notice, { capture: true, passive: true, signal: stop.signal });
    }
    notice();

    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, []);

  return isPresent;
}
