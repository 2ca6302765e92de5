// Suspending, restarting and deleting a workspace, each after saying what that loses.

import { Pause, RotateCw, Trash2, type LucideIcon } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { discardDrafts, unsentWork } from "../agent/drafts";
import { workspaceOf } from "../api/client";
import { shortName, type Workspace } from "../api/resources";
import { useCell } from "../state/cell";
import { draftKeys, writeDraft } from "../state/drafts";
import { findObject, membersOf } from "../state/inventory";
import { inventory } from "../state/live";
import type { Right } from "../state/rights";
import { go } from "../state/route";
import { isResting } from "../status";
import { IconButton } from "../ui/controls";
import { openDialog } from "../ui/dialog";
import { ConsequenceList } from "./consequence-list";
import { ofDeleting, ofLosingPod, ofSuspending, type Consequences, type Subject } from "./consequences";
import { draftsOf } from "./drafts";
import { toChange } from "./rights";
import { freshSubject, subjectOf } from "./subject";
import { useIsMounted } from "./use-mounted";

interface ActionProps {
  workspace: Workspace;
  verb: string;
  icon: LucideIcon;
  right: Right;
  foresee: (subject: Subject) => Consequences;
  perform: () => Promise<unknown>;
}

function ofDeletingWithDrafts(subject: Subject): Consequences {
  const { lost, kept } = ofDeleting(subject);
  lost.push(...draftsOf(subject.workspace, draftKeys()).lost);

  const unsent = subject.agents.filter((session) => unsentWork(session).length > 0).map(shortName);
  if (unsent.length > 0) lost.push(`The prompts and comments that you have not sent to ${unsent.join(", ")}.`);
  return { lost, kept };
}

export function Actions({ workspace }: { workspace: Workspace }): JSX.Element {
  const phase = workspace.status?.phase;

  async function remove() {
    const sessions = membersOf(workspace, inventory.value.AgentSession);
    await workspaceOf(workspace).delete();

    for (const key of draftsOf(workspace, draftKeys()).keys) writeDraft(key, "");
    for (const session of sessions) discardDrafts(session);
    go({ page: "workspaces" });
  }

  return (
    <div class="row actions">
      {phase !== "Suspended" && phase !== "Expired" && (
        <Action
          workspace={workspace}
          verb="Suspend"
          icon={Pause}
          right={toChange(workspace)}
          foresee={ofSuspending}
          perform={() => workspaceOf(workspace).update({ suspend: true })}
        />
      )}
      {!isResting(workspace) && (
        <Action
          workspace={workspace}
          verb="Restart"
          icon={RotateCw}
          right={toChange(workspace)}
          foresee={ofLosingPod}
          perform={() => workspaceOf(workspace).restart()}
        />
      )}
      <Action
        workspace={workspace}
        verb="Delete"
        icon={Trash2}
        right={toChange(workspace, "delete")}
        foresee={ofDeletingWithDrafts}
        perform={remove}
      />
    </div>
  );
}

function Action({ workspace, verb, icon, right, foresee, perform }: ActionProps) {
  const [busy, setBusy] = useState(false);
  const isMounted = useIsMounted();

  // The template and the claim are read first, so that nobody can confirm before the dialog has all of its text.
  async function ask() {
    setBusy(true);
    const subject = await freshSubject(workspace);
    if (!isMounted()) return;
    setBusy(false);

    openDialog({
      title: `${verb} ${workspace.metadata.name} in ${workspace.metadata.namespace}?`,
      body: <Forecast subject={subject} foresee={foresee} />,
      action: verb,
      danger: true,
      right,
      submit: perform,
    });
  }

  return <IconButton icon={icon} label={`${verb} workspace`} right={right} busy={busy} onClick={() => void ask()} />;
}

/** It follows the cluster for as long as the dialog is open. */
function Forecast({ subject, foresee }: { subject: Subject; foresee: ActionProps["foresee"] }) {
  const all = useCell(inventory);
  const { namespace, name, uid } = subject.workspace.metadata;
  const latest = findObject(all.Workspace, namespace, name);

  const current = latest?.metadata.uid === uid ? subjectOf(latest, subject.templates, all) : undefined;
  return <ConsequenceList {...foresee({ ...subject, ...current })} />;
}
