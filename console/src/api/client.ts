// The SDK's handles, on the page's own server.

import {
  Client,
  type ConnectionOptions,
  type Conversation,
  type Metadata,
  type Shell,
  type Task,
  type Workspace,
} from "@ptyard/sdk/web";
import { signedOut, token } from "./token";

export interface Identified {
  metadata: Pick<Metadata, "namespace" | "name" | "uid">;
}

export const connectionOptions: ConnectionOptions = {
  token,
  onUnauthorized(headers) {
    // Any other 401 is about the token of `ptyard ui`, or is the cluster's own.
    if (headers.has("x-ptyard-sign-in")) signedOut.set(true);
  },
};

export function clientFor(namespace: string): Client {
  return new Client({ ...connectionOptions, namespace });
}

export function workspaceOf({ metadata }: Identified): Workspace {
  return clientFor(metadata.namespace).workspace(metadata.name, { uid: metadata.uid });
}

export function shellOf({ metadata }: Identified): Shell {
  return clientFor(metadata.namespace).shell(metadata.name, { uid: metadata.uid });
}

export function conversationOf({ metadata }: Identified): Conversation {
  return clientFor(metadata.namespace).conversation(metadata.name, { uid: metadata.uid });
}

export function taskOf({ metadata }: Identified): Task {
  return clientFor(metadata.namespace).task(metadata.name, { uid: metadata.uid });
}
