import { ExternalLink } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { workspaceOf } from "../api/client";
import type { Workspace } from "../api/resources";
import { messageOf, webAddress } from "../text";
import { Button } from "../ui/button";
import { reportFailure } from "../ui/toasts";
import { isPreviewsOff } from "./preview-failure";
import { toCall } from "./rights";

interface Props {
  workspace: Workspace;
  port: number;
  hasPreviews: boolean;
  onNotConfigured: () => void;
}

function openTab(url: string) {
  const address = webAddress(url);
  if (!address) throw new Error("the link is no web address");

  // With `noopener`, a blocked window could not be told from one that opened.
  const tab = window.open(address, "_blank");
  if (!tab) throw new Error("the browser blocked the new tab. Allow pop-ups for this site, and try again.");
  tab.opener = null;
}

/** A link lasts a minute and lets anyone in as this person, so it is made at the click and never put on the page. */
export function PreviewButton({ workspace, port, hasPreviews, onNotConfigured }: Props): JSX.Element {
  const [busy, setBusy] = useState(false);

  async function open() {
    setBusy(true);
    try {
      const { url } = await workspaceOf(workspace).previewLink(port);
      openTab(url);
    } catch (error) {
      if (isPreviewsOff(error)) {
        onNotConfigured();
      } else {
        reportFailure(`Could not open the preview of port ${port}: ${messageOf(error)}`);
      }
    }
    setBusy(false);
  }

  return (
    <Button
      aria-label={`Open preview of port ${port}`}
      right={toCall(workspace, "preview")}
      blocked={hasPreviews ? undefined : "Previews are not set up in this cluster."}
      busy={busy}
      onClick={() => void open()}
    >
      <ExternalLink /> Open preview
    </Button>
  );
}
