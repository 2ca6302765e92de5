// Loads a conversation's turns and diffs, and follows them. These are `log` routes, which wake nothing.

import type { CheckpointList, Conversation, Diff } from "@ptyard/sdk/web";
import { useCallback } from "preact/hooks";
import { clientFor } from "../api/client";
import { hasCode } from "../api/errors";
import { type AgentSession, type AgentTask, condition, type Workspace } from "../api/resources";
import { type Load, type Polled, usePolled } from "../state/use-polled";
import { messageOf } from "../text";
import type { Root } from "./comment";
import { limits } from "./limits";
import { type Patch, readPatch } from "./patch";

/** What is under review. */
export interface Subject {
  workspace: Workspace;
  session: AgentSession;
  conversation: Conversation;
  task?: AgentTask;
}

export interface LoadedDiff extends Patch {
  root: Root;
  source: Diff;
  /** Why a task's own diff is not the one that is shown. */
  fallbackCause?: string;
}

/** It changes when the pod takes over from the archive or the reverse, and when the archive catches up. */
function sourceVersion(workspace: Workspace): unknown[] {
  return [workspace.status?.phase, condition(workspace, "Archived")?.status];
}

export function useCheckpoints({ workspace, session, conversation }: Subject): Polled<CheckpointList> {
  const load = useCallback((signal: AbortSignal) => conversation.checkpoints({ signal }), [conversation]);
  const version = JSON.stringify([sourceVersion(workspace), session.status?.phase, session.status?.turns]);

  return usePolled(load, workspace.status?.phase === "Running" ? limits.refreshMs : undefined, { version });
}

function parse(source: Diff, root: Root): LoadedDiff {
  return { ...readPatch(source.patch), root, source };
}

/** No version means that there is no diff to ask for. */
function conversationVersion({ workspace }: Subject, described?: Pick<CheckpointList, "diffId" | "notices">) {
  if (!described?.diffId) return undefined;
  return JSON.stringify([sourceVersion(workspace), described.diffId, described.notices]);
}

function useDiff<T>(load: Load<T>, version: string | undefined): Polled<T> {
  return usePolled(version === undefined ? undefined : load, undefined, { version, timeoutMs: limits.diffTimeoutMs });
}

export function useTurnDiff(subject: Subject, list?: CheckpointList, turn?: number): Polled<LoadedDiff> {
  const { conversation } = subject;
  const load = useCallback(
    async (signal: AbortSignal) => parse(await conversation.diff({ turn, signal }), "workspace"),
    [conversation, turn],
  );

  const described = list?.turns.find(({ number }) => number === turn);
  return useDiff(load, conversationVersion(subject, described));
}

/** A task's own diff, or else the whole conversation's. Its value is null until a task's first turn has ended. */
export function useWholeDiff(
  subject: Subject,
  list: CheckpointList | undefined,
  isWanted: boolean,
): Polled<LoadedDiff | null> {
  const { workspace, conversation, task } = subject;
  const { namespace } = workspace.metadata;
  const taskName = task?.metadata.name;

  const load = useCallback(
    async (signal: AbortSignal) => {
      if (taskName === undefined) return parse(await conversation.diff({ signal }), "workspace");

      try {
        return parse(await clientFor(namespace).task(taskName).diff({ signal }), "repository");
      } catch (taskError) {
        // A task has no diff before its first attempt has ended, outside a repository, or when it is too large.
        if (!hasCode(taskError, 404, 409)) throw taskError;
        const { diffId, turns } = await conversation.checkpoints({ signal });
        if (turns.every(({ running }) => running)) return null;
        if (!diffId) throw taskError;

        const source = await conversation.diff({ signal });
        return { ...parse(source, "workspace"), fallbackCause: messageOf(taskError) };
      }
    },
    [conversation, namespace, taskName],
  );

  let version = conversationVersion(subject, list);
  if (task) {
    const { phase, run, attempts, changes } = task.status ?? {};
    version = JSON.stringify([version, sourceVersion(workspace), phase, run, attempts, changes]);
  }
  return useDiff(load, isWanted ? version : undefined);
}
