import { RefreshCw } from "lucide-preact";
import { useCallback } from "preact/hooks";
import { readAll, request } from "../api/http";
import { limits } from "../limits";
import { useLoad } from "../state/use-load";
import { harmless } from "../text";
import { IconButton } from "./controls";

type Load = (url: string, signal: AbortSignal) => Promise<string>;

/** The end of a log says how things went, so that is the part to keep. */
const loadEnd: Load = async (url, signal) => {
  const log = await readAll(await request(url, { signal }), limits.jsonBytes);
  const end = await log.slice(-limits.previewBytes).text();
  return log.size > limits.previewBytes ? `[The start is not shown.]\n${end}` : end;
};

/** A panel with the text that `url` answers. */
export function Log({ title, url, load = loadEnd }: { title: string; url: string; load?: Load }) {
  const { value, error, reload } = useLoad(useCallback((signal) => load(url, signal), [load, url]));
  return (
    <section class="panel" aria-label={title}>
      <div class="bar">
        <h2 class="grow">{title}</h2>
        <IconButton icon={RefreshCw} label={`Refresh the ${title.toLowerCase()}`} onClick={reload} />
      </div>
      {value ? (
        <pre tabIndex={0}>{harmless(value)}</pre>
      ) : (
        <p class="hint vacant">{error ?? (value === undefined ? "Loading…" : "Nothing has been printed")}</p>
      )}
    </section>
  );
}
