import type { JSX } from "preact";
import { useCallback } from "preact/hooks";
import { shellOf } from "../api/client";
import type { Shell } from "../api/resources";
import { useHandle } from "../api/use-handle";
import { Log } from "../ui/log";

/** What a session left behind. The `log` routes wake nothing, and with no pod the archive answers them. */
export function SessionRecord({ shell, sessionId }: { shell: Shell; sessionId: string }): JSX.Element {
  const handle = useHandle(shellOf, shell);

  const loadScreen = useCallback(
    async (signal: AbortSignal) => (await handle.screen({ sessionId, signal })).text,
    [handle, sessionId],
  );
  const loadOutput = useCallback(
    async (signal: AbortSignal) => (await handle.log({ sessionId, signal })).text,
    [handle, sessionId],
  );

  return (
    <div class="details archived-terminal">
      <Log title="Last screen" load={loadScreen} />
      <Log title="Output" load={loadOutput} />
    </div>
  );
}
