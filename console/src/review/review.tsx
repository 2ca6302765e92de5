// What a conversation or a task changed, for a person to read, comment on and undo.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { clientFor } from "../api/client";
import { useCell } from "../state/cell";
import { findObject } from "../state/inventory";
import { inventory } from "../state/live";
import { type Right, useRight } from "../state/rights";
import { Failure, Loading } from "../ui/states";
import { Changes, type Selection } from "./changes";
import { defaultSendRight, type Names, readRights } from "./rights";
import { Forbidden, NoDiff } from "./unavailable";

export interface ReviewProps extends Names, Selection {
  onSelect: (selection: Selection) => void;
  /** Delivers a prompt to the agent, once: it comes again with the same text and id if the call rejects. */
  onSendComments: (prompt: string, id: string) => Promise<unknown>;
  /** What delivering needs. By default that is to patch the task, or else to prompt the conversation. */
  sendRight?: Right | Right[];
  /** What sending will do. */
  sendHint?: string;
  /** Why nothing can be sent now. */
  sendBlocked?: string;
}

export function Review(props: ReviewProps): VNode {
  const { namespace, turn, file, onSelect } = props;
  const { Workspace, AgentSession, AgentTask } = useCell(inventory);
  const workspace = findObject(Workspace, namespace, props.workspace);
  const session = findObject(AgentSession, namespace, props.conversation);
  const task = props.task === undefined ? undefined : findObject(AgentTask, namespace, props.task);

  const mayRead = useRight(readRights(props));
  const maySend = useRight(props.sendRight ?? defaultSendRight(props));

  const uid = session?.metadata.uid;
  const conversation = useMemo(
    () => clientFor(namespace).conversation(props.conversation, { uid }),
    [namespace, props.conversation, uid],
  );

  if (mayRead.allowed === false) return <Forbidden />;
  if (!workspace || !session) {
    const error = Workspace.error ?? AgentSession.error;
    if (error) return <Failure title="The changes could not be loaded" message={error} />;
    if (!Workspace.objects || !AgentSession.objects) return <Loading />;
    return <NoDiff title="There are no changes to show" causes={["The conversation has not begun, or was deleted."]} />;
  }
  if (mayRead.allowed === undefined) return <Loading />;

  return (
    <Changes
      key={uid}
      names={props}
      subject={{ workspace, session, conversation, task }}
      delivery={{ send: props.onSendComments, verdict: maySend, hint: props.sendHint, blocked: props.sendBlocked }}
      turn={turn}
      file={file}
      onSelect={onSelect}
    />
  );
}
