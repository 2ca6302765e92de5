import { SquareTerminal } from "lucide-preact";
import { getJson } from "../api/http";
import { sessionUrl, type Shell } from "../api/resources";
import { limits } from "../limits";
import { cut } from "../text";
import { Log } from "../ui/log";
import { Empty } from "../ui/states";

async function loadScreen(url: string, signal: AbortSignal) {
  const { text } = await getJson<{ text?: unknown }>(url, signal);
  return typeof text === "string" ? cut(text, limits.textChars) : "";
}

/** What a Shell's last session left, in a workspace that has no pod. The `log` routes wake nothing. */
export function ArchivedTerminal({ shell }: { shell: Shell }) {
  const url = sessionUrl("Shell", shell);
  if (!shell.status?.sessionId) return <Empty icon={SquareTerminal} title="This terminal has no session to show" />;
  return (
    <div class="details archived-terminal">
      <Log title="Last screen" url={`${url}/log/screen`} load={loadScreen} />
      <Log title="Output" url={`${url}/log`} />
    </div>
  );
}
