// The whole client for web pages. Nothing that it imports needs Node.js.
/// <reference lib="esnext.disposable" preserve="true" />

import type { Conversation as GenericConversation } from "../conversation.js";
import type { Diff as GenericDiff } from "../diff.js";
import type { Task as GenericTask } from "../task.js";
import type { Tasks as GenericTasks } from "../tasks.js";
import type { Workspaces as GenericWorkspaces } from "../workspaces.js";
import type { Bytes, Workspace } from "./workspace.js";

export * from "../exports.js";
export { Client, type ClientOptions } from "./client.js";
export { type CallRequest, Connection, type ConnectionOptions } from "./transport.js";

export type { Content, FileBlob, Files, ReadBlobOptions, UploadOptions } from "./files.js";
export type { Shell } from "./shell.js";
export type { Workspace };

export type Conversation = GenericConversation<Bytes>;
export type Diff = GenericDiff<Bytes>;
export type Task = GenericTask<Bytes>;
export type Tasks = GenericTasks<Bytes>;
export type Workspaces = GenericWorkspaces<Workspace>;
