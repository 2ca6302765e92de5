// What shows in place of a diff.

import { SleepingError, SuspendedError } from "@ptyard/sdk/web";
import { FileDiff, Lock, Moon } from "lucide-preact";
import type { VNode } from "preact";
import { hasCode } from "../api/errors";
import { messageOf, sentence } from "../text";
import { Empty, Failure } from "../ui/states";
import type { Absence } from "./notices";

export function Forbidden(): VNode {
  return (
    <Empty icon={Lock} title="You may not see these changes">
      <p>A diff shows the workspace's files, so it needs the right to read them. A view role or share lacks it.</p>
    </Empty>
  );
}

export function NoDiff({ title, causes }: Absence): VNode {
  return (
    <Empty icon={FileDiff} title={title}>
      {causes.map((cause) => (
        <p>{cause}</p>
      ))}
    </Empty>
  );
}

export function LoadFailure({ error, retry }: { error: unknown; retry: () => void }): VNode {
  const message = sentence(messageOf(error));

  if (hasCode(error, 403)) return <Forbidden />;
  if (hasCode(error, 413)) {
    return <NoDiff title="This diff is too large to show" causes={[message, "Single turns may be small enough."]} />;
  }
  if (error instanceof SleepingError || error instanceof SuspendedError) {
    return (
      <Empty icon={Moon} title="The workspace has no pod">
        <p>No archive has these changes. They show here once the workspace runs again.</p>
      </Empty>
    );
  }
  return <Failure title="The changes could not be loaded" message={message} retry={retry} />;
}
