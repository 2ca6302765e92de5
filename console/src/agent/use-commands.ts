import type { CommandEntry, Conversation } from "@ptyard/sdk/web";
import { useMemo, useState } from "preact/hooks";
import { messageOf } from "../text";
import { CommandLog, type Command } from "./command-log";
import type { Source } from "./source";
import { oncePerFrame, useStream, type Stream } from "./use-stream";

export interface Commands {
  commands: Command[];
  error?: string;
}

const NONE: Commands = { commands: [] };

/** The agent's commands, from the pod's memory. It holds a connection only during a turn, or while a command runs. */
export function useCommands(conversation: Conversation, { isLive, epoch }: Source, isWorking: boolean): Commands {
  const pod = useMemo(() => ({ epoch, log: new CommandLog() }), [epoch]);
  const [seen, setSeen] = useState<Commands & { from: typeof pod }>();
  const current = seen?.from === pod ? seen : NONE;
  const follow = isWorking || current.commands.some((command) => !command.end);

  const stream = useMemo((): Stream => {
    const { log } = pod;
    const publish = (error?: string) => setSeen({ from: pod, commands: log.snapshot(), error });
    const onError = (cause: unknown) => publish(messageOf(cause));

    async function add(entry: CommandEntry, signal: AbortSignal) {
      if (entry.type === "dropped") {
        const { running } = await conversation.commandsPage({ after: entry.seq, signal });
        log.recover(running, entry.atMs);
      }
      log.add(entry);
    }

    async function read(signal: AbortSignal) {
      const show = oncePerFrame(signal, publish);

      for await (const entry of conversation.commands({ after: log.seq, signal })) await add(entry, signal);
      show();
      if (!follow) return;

      const following = { after: log.seq, follow, retries: Infinity, onOpen: show, onRetry: onError, signal };
      for await (const entry of conversation.commands(following)) {
        await add(entry, signal);
        show();
      }
    }

    return { read, onError };
  }, [conversation, pod, follow]);

  useStream(isLive ? stream : undefined);
  return current;
}
