// What the person must know on every page: that it may be out of date, or that their typing is at risk.

import type { JSX } from "preact";
import { useCell } from "../state/cell";
import { draftsAtRisk } from "../state/drafts";
import { KINDS } from "../state/inventory";
import { connection, inventory, outageCause, type Config } from "../state/live";
import { harmless } from "../text";
import { Notice } from "../ui/states";

export function Notices({ config }: { config: Config }): JSX.Element {
  const atRisk = useCell(draftsAtRisk);

  return (
    <>
      <Staleness server={config.user ? "the console’s server" : "ptyard ui"} />
      {atRisk && (
        <Notice tone="attention">
          The browser’s storage is full, so what you have typed will be lost if you leave or reload this page.
        </Notice>
      )}
    </>
  );
}

function Staleness({ server }: { server: string }) {
  const state = useCell(connection);
  const cause = useCell(outageCause);
  const all = useCell(inventory);

  if (state === "down") {
    return <Notice tone="attention">No answer from {server}, so this page may be out of date. Trying again…</Notice>;
  }
  if (state === "unreachable") {
    return (
      <Notice tone="attention">
        The cluster cannot be reached, so this page may be out of date. Trying again…
        {cause && <small class="reason">{harmless(cause)}</small>}
      </Notice>
    );
  }

  const failing = KINDS.filter((kind) => all[kind].error && !all[kind].forbidden);
  if (!failing[0]) return null;

  const names = failing.map((kind) => `${kind}s`).join(", ");
  return <Notice>{`Cannot follow ${names}: ${harmless(all[failing[0]].error ?? "")}`}</Notice>;
}
