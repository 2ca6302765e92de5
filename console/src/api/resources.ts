// The console's names for ptyard's resources, whose types the SDK generates from the CRDs.

import type * as sdk from "@ptyard/sdk/web";
import { withoutCliHint } from "../text";

export type { Kind, WorkspaceSpec } from "@ptyard/sdk/web";

export type Workspace = sdk.WorkspaceResource;
export type WorkspaceTemplate = sdk.TemplateResource;
export type Shell = sdk.ShellResource;
export type AgentSession = sdk.ConversationResource;
export type AgentTask = sdk.TaskResource;
export type AccessBroker = sdk.BrokerResource;

export type Condition = NonNullable<sdk.WorkspaceStatus["conditions"]>[number];
export type Resource = sdk.Resource<unknown, { conditions?: Condition[] }>;

/** One session of a Shell. */
export type Session = NonNullable<sdk.ShellStatus["previous"]>[number];

export function condition(object: Resource, type: string): Condition | undefined {
  return object.status?.conditions?.find((it) => it.type === type);
}

/** The operator sends its readers to the command line for the setup log, which has its own link here. */
export function summary(object: Resource): string {
  const message = condition(object, "Ready")?.message ?? "The operator has not seen it yet.";
  return withoutCliHint(message);
}

/** `demo.build` is `build` within the workspace `demo`. */
export function shortName({ metadata, spec }: Shell | AgentSession): string {
  return metadata.name.startsWith(`${spec.workspace}.`)
    ? metadata.name.slice(spec.workspace.length + 1)
    : metadata.name;
}

/** The first of `stem-1`, `stem-2` and so on that is not taken. */
export function freeName(stem: string, taken: (Shell | AgentSession)[]): string {
  const names = new Set(taken.map(shortName));
  let number = 1;
  while (names.has(`${stem}-${number}`)) number++;
  return `${stem}-${number}`;
}
