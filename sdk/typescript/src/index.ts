/// <reference types="node" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />

export { Client, type ClientOptions } from "./client.js";
export { CommandCancelledError, CommandError, CommandLostError, CommandTimeoutError } from "./command.js";
export {
  AgentFailedError,
  AlreadyExistsError,
  ApiError,
  BadRequestError,
  BusyError,
  CommandNotFoundError,
  CommandStartError,
  ConfigError,
  ConflictError,
  ExpiredError,
  ForbiddenError,
  GoneError,
  InsufficientStorageError,
  InvalidError,
  NotExecutableError,
  NotFoundError,
  PreconditionFailedError,
  ProtocolError,
  PtyardError,
  RestartNeededError,
  ServerTimeoutError,
  SleepingError,
  StalledError,
  SuspendedError,
  TooLargeError,
  TooManyRequestsError,
  TransportError,
  UnauthorizedError,
  UnavailableError,
} from "./errors.js";
export { messageText } from "./history-event.js";

export type { Approval } from "./approvals.js";
export type { AttachEnd, Attachment, AttachOptions, Size } from "./browser/attachment.js";
export type * from "./call-options.js";
export type { Command, Exit, Output, ProcessOptions } from "./command.js";
export type * from "./conversation.js";
export type { LoadedKubeconfig, Token } from "./credentials.js";
export type { Diff } from "./diff.js";
export type { ExecOptions, ExecResult } from "./exec.js";
export type { FileWatch } from "./file-watch.js";
export type * from "./files.js";
export type { WorkspaceSpec, WorkspaceStatus } from "./generated/resources.js";
export type { AgentTaskSpec, AgentTaskStatus } from "./generated/tasks.js";
export type {
  AgentCommand,
  Answer,
  Attempt,
  Changes,
  CheckpointList,
  ConversationState,
  FileEntry,
  FileEvent,
  Permission,
  Readiness,
  Screen,
  SearchMatch,
  SearchResult,
  Skipped,
  Summary,
  Turn,
  TurnChanges,
  Unpacked,
  Usage,
} from "./generated/wire.js";
export type { HistoryEvent } from "./history-event.js";
export type { Process } from "./process.js";
export type * from "./shell.js";
export type * from "./task.js";
export type * from "./tasks.js";
export type * from "./ticket.js";
export type { TurnStream } from "./turn-stream.js";
export type * from "./workspace.js";
export type * from "./workspaces.js";
