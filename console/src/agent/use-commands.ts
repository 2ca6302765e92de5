import type { Conversation } from "@ptyard/sdk/web";
import { useMemo, useState } from "preact/hooks";
import { withDeadline } from "../state/deadline";
import { messageOf } from "../text";
import { CommandLog, type Command } from "./command-log";
import { limits } from "./limits";
import type { Activity } from "./rows";
import type { Source } from "./source";
import { useStream, type Stream } from "./use-stream";

export interface Commands {
  commands: Command[];
  error?: string;
}

const NONE: Commands = { commands: [] };

/**
 * The agent's commands, from the pod's memory. It polls, and only while one may run: with a second stream beside the
 * history's, three windows would take all of a browser's six connections, and no answer could be sent.
 */
export function useCommands(conversation: Conversation, { isLive, epoch }: Source, activity: Activity): Commands {
  const pod = useMemo(() => ({ epoch, log: new CommandLog() }), [epoch]);
  const [seen, setSeen] = useState<Commands & { from: typeof pod }>();
  const { mayRun, version } = activity;

  const stream = useMemo((): Stream & { version: string } => {
    const { log } = pod;
    const publish = (error?: string) => setSeen({ from: pod, commands: log.snapshot(), error });

    function readPage(signal: AbortSignal) {
      return withDeadline((deadline) =>
        conversation.commandsPage({ after: log.seq, signal: AbortSignal.any([signal, deadline]) }),
      );
    }

    async function read(signal: AbortSignal) {
      let shownSeq: number | undefined;

      while (!signal.aborted) {
        const { entries, running, more } = await readPage(signal);
        for (const entry of entries) {
          if (entry.type === "dropped") log.recover(running, entry.atMs);
          log.add(entry);
        }
        if (more && entries.length > 0) continue;

        if (log.seq !== shownSeq) publish();
        shownSeq = log.seq;

        if (!mayRun && log.snapshot().every((command) => command.end)) return;
        await new Promise((resolve) => setTimeout(resolve, limits.commandsPollMs));
      }
    }

    return { version, read, onError: (cause) => publish(messageOf(cause)) };
  }, [conversation, pod, mayRun, version]);

  useStream(isLive ? stream : undefined);
  return seen?.from === pod ? seen : NONE;
}
