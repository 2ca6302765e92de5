import { Copy } from "lucide-preact";
import type { JSX } from "preact";
import { IconButton } from "../ui/controls";
import { attempt, notify } from "../ui/toasts";

async function copy(text: string) {
  await navigator.clipboard.writeText(text);
  notify("Copied the command.");
}

/** A command for the person's own terminal. `purpose` ends the button's name, as in "connect with SSH". */
export function Command({ text, purpose }: { text: string; purpose: string }): JSX.Element {
  return (
    <div class="cli-command">
      <code>{text}</code>
      <IconButton
        icon={Copy}
        label={`Copy the command to ${purpose}`}
        onClick={() => attempt(copy(text), "Could not copy the command")}
      />
    </div>
  );
}
