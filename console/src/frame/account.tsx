import { LogOut } from "lucide-preact";
import type { JSX } from "preact";
import { endSession } from "../state/account";
import { hasDrafts } from "../state/drafts";
import { holdsUnsavedWork } from "../state/leave-guard";
import { harmless } from "../text";
import { IconButton } from "../ui/controls";
import { Check, openDialog } from "../ui/dialog";
import { attempt } from "../ui/toasts";

function confirmSignOut() {
  if (!hasDrafts() && !holdsUnsavedWork.value) {
    attempt(endSession({ deleteDrafts: false }), "You are still signed in");
    return;
  }

  openDialog({
    title: "Sign out?",
    action: "Sign out",
    body: (
      <>
        {holdsUnsavedWork.value && <p>This tab has unfinished work, such as an upload. Signing out ends it.</p>}
        {hasDrafts() && (
          <>
            <p>
              You have drafts that you have not sent. They stay in this browser for your next sign-in, and the console
              shows them to nobody else. On a computer that others use, delete them.
            </p>
            <Check name="delete" label="Delete my drafts from this browser" />
          </>
        )}
      </>
    ),
    submit: (field) => endSession({ deleteDrafts: field("delete") !== undefined }),
  });
}

export function Account({ user }: { user: { name: string } }): JSX.Element {
  const name = harmless(user.name);

  return (
    <section class="account" aria-label="Account">
      <span class="avatar" aria-hidden="true" data-initial={[...name][0]} />
      <span class="grow user-name" title={name}>
        {name}
      </span>
      <IconButton icon={LogOut} label="Sign out" onClick={confirmSignOut} />
    </section>
  );
}
