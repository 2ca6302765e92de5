import { useEffect, useState } from "preact/hooks";
import { backoff } from "../api/backoff";
import { EventSplitter } from "../api/events";
import { getJson, request } from "../api/http";
import { messageOf } from "../text";
import { Transcript, type Item } from "./transcript";

export interface History {
  /** Absent until the server has answered. */
  items?: Item[];
  truncated?: boolean;
  error?: string;
}

/**
 * Follows the history of the AgentSession at `url`, and resumes where a broken stream left off. An archived history
 * does not grow, so it is read once.
 */
export function useHistory(url: string, archived: boolean): History {
  const [history, setHistory] = useState<History>({});

  useEffect(() => {
    const transcript = new Transcript();
    let stream = new AbortController();
    let frame = 0;
    let isRead = false;
    const show = () => {
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(() =>
        setHistory({ items: [...transcript.items], truncated: transcript.truncated }),
      );
    };

    async function follow(signal: AbortSignal) {
      for (let failures = 0; !signal.aborted; failures++) {
        try {
          const { body } = await request(`${url}/log?follow=true&after=${transcript.seq}`, { signal });
          const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
          const events = new EventSplitter();
          show();
          for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
            for (const data of events.push(piece.value)) transcript.add(JSON.parse(data));
            failures = 0;
            show();
          }
        } catch (error) {
          if (!signal.aborted) setHistory((old) => ({ ...old, error: messageOf(error) }));
        }
        await backoff(failures);
      }
    }

    async function readPages(signal: AbortSignal) {
      try {
        for (let more = true; more;) {
          const after = transcript.seq;
          const page = await getJson<{ entries: unknown[]; more: boolean }>(`${url}/log?after=${after}`, signal);
          for (const entry of page.entries) transcript.add(entry);
          more = page.more && transcript.seq > after;
        }
        isRead = true;
        show();
      } catch (error) {
        if (!signal.aborted) setHistory((old) => ({ ...old, error: messageOf(error) }));
      }
    }

    // A browser allows six connections to a host across all its tabs, so a hidden tab gives its own back.
    const followIfVisible = () => {
      stream.abort();
      stream = new AbortController();
      if (!document.hidden && !isRead) void (archived ? readPages : follow)(stream.signal);
    };
    followIfVisible();
    document.addEventListener("visibilitychange", followIfVisible);
    return () => {
      document.removeEventListener("visibilitychange", followIfVisible);
      cancelAnimationFrame(frame);
      stream.abort();
    };
  }, [url, archived]);

  return history;
}
