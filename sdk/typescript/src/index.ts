/// <reference types="node" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />

import type { Conversation as GenericConversation } from "./conversation.js";
import type { Diff as GenericDiff } from "./diff.js";
import type { Task as GenericTask } from "./task.js";
import type { Tasks as GenericTasks } from "./tasks.js";
import type { Workspaces as GenericWorkspaces } from "./workspaces.js";
import type { Workspace } from "./node/workspace.js";

export * from "./exports.js";
export { Client, type ClientOptions } from "./node/client.js";
export { CommandCancelledError, CommandError, CommandLostError, CommandTimeoutError } from "./node/command.js";

export type { Content } from "./call-options.js";
export type { Command, Exit, Output, ProcessOptions } from "./node/command.js";
export type { LoadedKubeconfig, Token } from "./node/credentials.js";
export type { ExecOptions, ExecResult } from "./node/exec.js";
export type { Files } from "./node/files.js";
export type { Process } from "./node/process.js";
export type { Shell } from "./node/shell.js";
export type { Workspace };

export type Conversation = GenericConversation<Buffer>;
export type Diff = GenericDiff<Buffer>;
export type Task = GenericTask<Buffer>;
export type Tasks = GenericTasks<Buffer>;
export type Workspaces = GenericWorkspaces<Workspace>;
