"""ptyard's Python SDK. Start with `Client` or `AsyncClient`. Answers and events are in `ptyard.wire`."""

from ptyard import wire
from ptyard._async.client import AsyncClient
from ptyard._async.conversation import AsyncConversation
from ptyard._async.files import AsyncFiles
from ptyard._async.process import AsyncProcess
from ptyard._async.shell import AsyncShell
from ptyard._async.task import AsyncTask
from ptyard._async.tasks import AsyncTasks
from ptyard._async.turn import AsyncTurnStream
from ptyard._async.workspace import AsyncWorkspace
from ptyard._async.workspaces import AsyncWorkspaces
from ptyard._results import Diff, ExecResult, Log, Output
from ptyard._sync.client import Client
from ptyard._sync.conversation import Conversation
from ptyard._sync.files import Files
from ptyard._sync.process import Process
from ptyard._sync.shell import Shell
from ptyard._sync.task import Task
from ptyard._sync.tasks import Tasks
from ptyard._sync.turn import TurnStream
from ptyard._sync.workspace import Workspace
from ptyard._sync.workspaces import Workspaces
from ptyard.errors import (
    AgentFailedError,
    AlreadyExistsError,
    ApiError,
    BadRequestError,
    BusyError,
    CommandCancelledError,
    CommandError,
    CommandFailedError,
    CommandLostError,
    CommandNotFoundError,
    CommandStartError,
    CommandTimeoutError,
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
)

__all__ = [
    "AgentFailedError",
    "AlreadyExistsError",
    "ApiError",
    "AsyncClient",
    "AsyncConversation",
    "AsyncFiles",
    "AsyncProcess",
    "AsyncShell",
    "AsyncTask",
    "AsyncTasks",
    "AsyncTurnStream",
    "AsyncWorkspace",
    "AsyncWorkspaces",
    "BadRequestError",
    "BusyError",
    "Client",
    "CommandCancelledError",
    "CommandError",
    "CommandFailedError",
    "CommandLostError",
    "CommandNotFoundError",
    "CommandStartError",
    "CommandTimeoutError",
    "ConfigError",
    "ConflictError",
    "Conversation",
    "Diff",
    "ExecResult",
    "ExpiredError",
    "Files",
    "ForbiddenError",
    "GoneError",
    "InsufficientStorageError",
    "InvalidError",
    "Log",
    "NotExecutableError",
    "NotFoundError",
    "Output",
    "PreconditionFailedError",
    "Process",
    "ProtocolError",
    "PtyardError",
    "RestartNeededError",
    "ServerTimeoutError",
    "Shell",
    "SleepingError",
    "StalledError",
    "SuspendedError",
    "Task",
    "Tasks",
    "TooLargeError",
    "TooManyRequestsError",
    "TransportError",
    "TurnStream",
    "UnauthorizedError",
    "UnavailableError",
    "Workspace",
    "Workspaces",
    "wire",
]
