// Deleting, after a question that says exactly what goes.

import { Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { Cell, useCell } from "../state/cell";
import { bytes, count } from "../text";
import { IconButton } from "../ui/controls";
import { openDialog } from "../ui/dialog";
import { attempt } from "../ui/toasts";
import { editedPaths, writeEdit } from "./edits";
import { limits } from "./limits";
import type { ActionProps } from "./naming";
import { baseName, sdkPath, shown } from "./paths";
import { type Place, rightsTo } from "./place";
import { inTime } from "./remote";

interface Loss {
  /** Such as "this folder and the 3 files in it". It leaves out sizes, which change as a log grows. */
  what: string;
  /** Absent where a size says nothing. */
  size?: number;
  /** Some of what a folder holds. */
  names: string[];
  hasMoreNames?: boolean;
}

export function DeleteButton({ place, label, blocked, onDone }: ActionProps & { onDone: () => void }): VNode {
  const [busy, setBusy] = useState(false);
  const name = shown(baseName(place.path));

  // Counting a large folder takes a while, and the question must not open over something else.
  const unmounted = useMemo(() => new AbortController(), []);
  useEffect(() => () => unmounted.abort(), [unmounted]);

  async function ask() {
    setBusy(true);
    try {
      openQuestion(new Cell(await survey(place, unmounted.signal)));
    } catch (error) {
      if (!unmounted.signal.aborted) throw error;
    } finally {
      setBusy(false);
    }
  }

  function openQuestion(loss: Cell<Loss>) {
    openDialog({
      title: `Delete ${name}?`,
      body: <Warning place={place} loss={loss} />,
      action: "Delete",
      danger: true,
      async submit() {
        await deleteIfAsShown(place, loss);
        onDone();
      },
    });
  }

  return (
    <IconButton
      icon={Trash2}
      label={label}
      right={rightsTo("delete", place)}
      blocked={blocked}
      busy={busy}
      onClick={() => attempt(ask(), `Could not delete ${name}`)}
    />
  );
}

async function deleteIfAsShown(place: Place, loss: Cell<Loss>) {
  const agreed = loss.value;
  const current = await survey(place);
  if (current.what !== agreed.what || current.names.join("/") !== agreed.names.join("/")) {
    loss.set(current);
    throw new Error("It has changed since you were asked, so nothing was deleted. Above is what would go now.");
  }

  await place.workspace.files.delete(sdkPath(place.path), { recursive: current.names.length > 0, signal: inTime() });
  for (const path of editedPaths(place)) writeEdit({ ...place, path }, undefined);
}

async function survey({ workspace, path }: Place, stop?: AbortSignal): Promise<Loss> {
  const signal = inTime(stop);
  const entry = await workspace.files.stat(sdkPath(path), { signal });
  if (entry.type === "symlink") {
    return { what: `only this link, and not “${shown(entry.target ?? "")}”, which it points at`, names: [] };
  }
  if (entry.type !== "directory") return { what: "this file", size: entry.size, names: [] };

  let files = 0;
  let folders = 0;
  let size = 0;
  let isPartial = false;
  const names: string[] = [];
  for await (const inner of workspace.files.walk(sdkPath(path), { signal, onSkipped: () => (isPartial = true) })) {
    if (files + folders === limits.countedEntries) {
      isPartial = true;
      break;
    }

    if (inner.type === "directory") folders += 1;
    else files += 1;
    if (inner.type === "file") size += inner.size;
    if (names.length < limits.namedEntries) names.push(inner.type === "directory" ? `${inner.name}/` : inner.name);
  }
  if (names.length === 0) return { what: "this empty folder", names };

  const parts = [files > 0 && count(files, "file"), folders > 0 && count(folders, "folder")].filter(Boolean);
  return {
    what: `this folder and all that it holds: ${isPartial ? "more than " : ""}${parts.join(" and ")}`,
    size: isPartial ? undefined : size,
    names,
    hasMoreNames: files + folders > names.length,
  };
}

function Warning({ place, loss }: { place: Place; loss: Cell<Loss> }) {
  const { what, size, names, hasMoreNames } = useCell(loss);
  const edited = editedPaths(place);

  return (
    <>
      <p class="mono verbatim">
        {place.route.name}:{shown(sdkPath(place.path))}
      </p>
      <p>
        This deletes {what}
        {size !== undefined && ` (${bytes(size)})`}. It cannot be undone.
      </p>
      {names.length > 0 && (
        <ul class="doomed mono">
          {names.map((name) => (
            <li key={name} class="clip">
              <bdi>{shown(name)}</bdi>
            </li>
          ))}
          {hasMoreNames && <li>…</li>}
        </ul>
      )}
      {edited.length > 0 && <p>Your unsaved edits in {edited.map(shown).join(", ")} go too.</p>}
    </>
  );
}
