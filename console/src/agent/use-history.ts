import { ConflictError, type Conversation } from "@ptyard/sdk/web";
import { useMemo, useState } from "preact/hooks";
import { messageOf } from "../text";
import type { Source } from "./source";
import { Transcript, type Snapshot } from "./transcript";
import { oncePerFrame, useStream, type Stream } from "./use-stream";

export interface History {
  /** Absent until the server has answered. */
  snapshot?: Snapshot;
  error?: string;
}

/** Follows a conversation's history, or reads the archive's copy once. It reads nothing until `isReady`. */
export function useHistory(conversation: Conversation, { isLive, epoch }: Source, isReady: boolean): History {
  const [snapshot, setSnapshot] = useState<Snapshot>();
  const [error, setError] = useState<string>();

  const stream = useMemo((): Stream & { epoch: string } => {
    let transcript = new Transcript();
    const onRetry = (cause: unknown) => setError(messageOf(cause));
    const onOpen = () => setError(undefined);

    async function read(signal: AbortSignal) {
      const show = oncePerFrame(signal, () => setSnapshot(transcript.snapshot()));

      // Nothing is drawn on the way to the present, or requests that were answered long ago would flash by.
      for await (const entry of conversation.history({ after: transcript.seq, signal })) transcript.add(entry);
      onOpen();
      show();
      if (!isLive) return;

      const following = { after: transcript.seq, follow: true, retries: Infinity, onOpen, onRetry, signal };
      for await (const entry of conversation.history(following)) {
        transcript.add(entry);
        show();
      }
    }

    function onError(cause: unknown) {
      // The pod and the archive number their entries differently.
      if (cause instanceof ConflictError && cause.reason === "Conflict") transcript = new Transcript();
      onRetry(cause);
    }

    return { epoch, read, onError };
  }, [conversation, isLive, epoch]);

  useStream(isReady ? stream : undefined);
  return { snapshot, error };
}
