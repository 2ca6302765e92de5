import type { Files, Workspace } from "@ptyard/sdk/web";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { backoff } from "../api/backoff";
import { messageOf } from "../text";
import { follow, type Following, type Source } from "./follow";
import { limits } from "./limits";
import { usePresence } from "./presence";
import { checkAwake, type Watch } from "./watch";

export interface Subject<T> {
  workspace: Workspace;
  path: string;
  /** Without a pod nothing is called, and the last value stays. */
  hasPod: boolean;
  /** Wrap it in `useCallback`. */
  load: (files: Files, path: string, signal?: AbortSignal) => Promise<T>;
  watch: Watch;
}

export interface Followed<T> {
  value?: T;
  /** Why the last load failed. `value` is then from an earlier one. */
  error?: string;
  following: Following;
  reload: () => void;
  /** Takes a value that is newer than any load under way. */
  set: (value: T) => void;
}

/** Loads a value, and again when it changes. A new `path` or `load` needs a new component. */
export function useFollowed<T>({ workspace, path, hasPod, load, watch }: Subject<T>): Followed<T> {
  const [result, setResult] = useState<{ value?: T; error?: string }>({});
  const [following, setFollowing] = useState<Following>({ state: "starting" });
  const isPresent = usePresence();

  // Answers can overtake each other, so each load has a number.
  const loads = useRef({ started: 0, shown: 0 });
  const refresh = useCallback(
    async (signal?: AbortSignal) => {
      const number = ++loads.current.started;
      try {
        const value = await load(workspace.files, path, signal);
        if (number < loads.current.shown) return;
        loads.current.shown = number;
        setResult({ value });
      } catch (error) {
        if (signal?.aborted || number < loads.current.shown) return;
        setResult(({ value }) => ({ value, error: messageOf(error) }));
        throw error;
      }
    },
    [workspace, path, load],
  );

  // The first load does not wait for the watch.
  useEffect(() => {
    if (!hasPod) return;
    const stop = new AbortController();
    refresh(stop.signal).catch(() => {});
    return () => stop.abort();
  }, [refresh, hasPod]);

  // Each load counts as use of the workspace and a watch takes a connection, so neither goes on with nobody there.
  useEffect(() => {
    if (!hasPod || !isPresent) return;
    const source: Source = {
      checkAwake: (signal) => checkAwake(workspace, signal),
      watch: (signal) => watch(workspace.files, path, signal),
      refresh,
      pause: async (failures) => {
        await new Promise((resolve) => setTimeout(resolve, limits.refreshMs));
        if (failures > 0) await backoff(failures);
      },
    };

    const stop = new AbortController();
    void follow(source, setFollowing, stop.signal);
    return () => {
      stop.abort();
      setFollowing({ state: "starting" });
    };
  }, [workspace, path, watch, refresh, hasPod, isPresent]);

  const reload = useCallback(() => void refresh().catch(() => {}), [refresh]);
  return {
    ...result,
    following: isPresent ? following : { state: "away" },
    reload,
    set(value) {
      loads.current.shown = ++loads.current.started;
      setResult({ value });
    },
  };
}
