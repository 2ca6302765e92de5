// What the entries for Node.js and for pages have in common.
export {
  AgentFailedError,
  AlreadyExistsError,
  AnswerTooLargeError,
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
export type { Archived, MaybeArchived, RecordOptions, TextRecord } from "./archive.js";
export type { AttachEnd, Attachment, AttachOptions, Size } from "./browser/attachment.js";
export type { CallOptions, HandleOptions, UpdateOptions } from "./call-options.js";
export type { BrokerResource, Collection, TemplateResource } from "./collection.js";
export type {
  CommandLogOptions,
  ConversationOptions,
  ConversationResource,
  DiffOptions,
  HistoryOptions,
  HistoryPageOptions,
  PromptOptions,
} from "./conversation.js";
export type { FileWatch } from "./file-watch.js";
export type {
  ArchiveOptions,
  FileTicketOptions,
  Precondition,
  ReadOptions,
  SearchOptions,
  TreeOptions,
  WalkOptions,
  WriteOptions,
} from "./files.js";
export type { FollowOptions } from "./follow.js";
export type { AccessBrokerSpec, AccessBrokerStatus } from "./generated/brokers.js";
export type { AgentSessionSpec, AgentSessionStatus } from "./generated/conversations.js";
export type { WorkspaceSpec, WorkspaceStatus } from "./generated/resources.js";
export type { ShellSpec, ShellStatus } from "./generated/shells.js";
export type { AgentTaskSpec, AgentTaskStatus } from "./generated/tasks.js";
export type { WorkspaceTemplateSpec, WorkspaceTemplateStatus } from "./generated/templates.js";
export type {
  AgentAnswer,
  AgentCommand,
  AgentPhase,
  Answer,
  Attempt,
  AttemptState,
  Cancel,
  CancelTurn,
  Changes,
  CheckpointList,
  CommandEntry,
  CommandLogPage,
  CommandStatus,
  ConversationPhase,
  ConversationState,
  Decision,
  FileEntry,
  FileEvent,
  FileKind,
  FileRoot,
  HistoryEntry,
  HistoryPage,
  InterruptCommand,
  ListeningPort,
  Listing,
  LostSession,
  OnTimeout,
  Outcome,
  Permission,
  PermissionOption,
  PortList,
  PreviewLink,
  Prompt,
  Readiness,
  Resize,
  Run,
  Screen,
  SearchMatch,
  SearchResult,
  Send,
  Skipped,
  StartAgent,
  Step,
  Stop,
  StopCause,
  Summary,
  Turn,
  TurnChanges,
  TurnStatus,
  Undo,
  Unpacked,
  Usage,
  Wait,
  WaitTurn,
} from "./generated/wire.js";
export type { HistoryEvent } from "./history-event.js";
export type { Kind, MergePatch, Metadata, Resource } from "./resources.js";
export type { CreateSessionOptions } from "./session.js";
export type { Log, LogOptions, RunOptions, SendOptions, ShellOptions, ShellResource, StepOptions } from "./shell.js";
export type { RetryOptions, TaskResource } from "./task.js";
export type { TaskOptions } from "./tasks.js";
export type { Ticket, TicketOptions } from "./ticket.js";
export type { TurnStream } from "./turn-stream.js";
export type { ReadyOptions, WorkspaceResource } from "./workspace.js";
export type { CreateOptions, ListOptions } from "./workspaces.js";
