"""Everything that the SDK raises is a `PtyardError`, apart from `ValueError` for a bad argument."""

import json
from typing import Any


class PtyardError(Exception):
    pass


class ConfigError(PtyardError):
    """Credentials are missing or unusable, or the server's certificate is not trusted."""


class TransportError(PtyardError):
    """The connection failed or broke. The call may have taken effect."""


class ProtocolError(PtyardError):
    """The answer is not one that ptyard gives."""


class CommandError(PtyardError):
    """A command started and did not succeed. `stdout` and `stderr` hold the output that was collected."""

    def __init__(self, message: str, stdout: str | bytes = "", stderr: str | bytes = "") -> None:
        super().__init__(message)
        self.stdout = stdout
        self.stderr = stderr


class CommandTimeoutError(CommandError, TimeoutError):
    """It was ended at its timeout."""


class CommandCancelledError(CommandError):
    """Someone cancelled it."""


class CommandLostError(CommandError):
    """Its pod stopped or its stream broke, so its result is unknown."""


class CommandFailedError(CommandError):
    """`check()` found an exit code other than 0."""


class ApiError(PtyardError):
    """The server refused the call, with a Kubernetes `Status`."""

    def __init__(self, code: int, reason: str, message: str) -> None:
        super().__init__(code, reason, message)
        self.code = code
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} ({self.code} {self.reason})"


class BadRequestError(ApiError):
    """400."""


class UnauthorizedError(ApiError):
    """401: the credentials were not accepted."""


class ForbiddenError(ApiError):
    """403: a missing right, or a file that may not be used."""


class NotFoundError(ApiError):
    """404."""


class ConflictError(ApiError):
    """409: the state rules the call out."""


class AlreadyExistsError(ConflictError):
    """The name is taken."""


class BusyError(ConflictError):
    """The shell is running another command."""


class SuspendedError(ConflictError):
    """The workspace is suspended."""


class SleepingError(ConflictError):
    """The workspace is asleep, and this call does not wake it."""


class StalledError(ConflictError):
    """The workspace cannot start until someone acts."""


class RestartNeededError(ConflictError):
    """The pod is of an earlier release."""


class GoneError(ApiError):
    """410: it is no longer kept."""


class ExpiredError(GoneError):
    """The workspace has expired."""


class PreconditionFailedError(ApiError):
    """412: the file has changed, or exists."""


class TooLargeError(ApiError):
    """413."""


class InvalidError(ApiError):
    """422: a resource is invalid, or something would not start."""


class AgentFailedError(InvalidError):
    """The agent would not start."""


class CommandStartError(InvalidError):
    """Nothing was run. `reason` says why."""


class CommandNotFoundError(CommandStartError):
    """There is no such program, or no interpreter for it."""


class NotExecutableError(CommandStartError):
    """It is not a program, or may not be run."""


class TooManyRequestsError(ApiError):
    """429."""


class UnavailableError(ApiError):
    """502 or 503. The call may have taken effect."""


class ServerTimeoutError(ApiError):
    """504: the workspace was not ready in time."""


class InsufficientStorageError(ApiError):
    """507: the volume is full."""


_BY_CODE: dict[int, type[ApiError]] = {
    400: BadRequestError,
    401: UnauthorizedError,
    403: ForbiddenError,
    404: NotFoundError,
    409: ConflictError,
    410: GoneError,
    412: PreconditionFailedError,
    413: TooLargeError,
    422: InvalidError,
    429: TooManyRequestsError,
    502: UnavailableError,
    503: UnavailableError,
    504: ServerTimeoutError,
    507: InsufficientStorageError,
}

_BY_REASON: dict[str, type[ApiError]] = {
    "AgentFailed": AgentFailedError,
    "AlreadyExists": AlreadyExistsError,
    "Busy": BusyError,
    "CommandNotFound": CommandNotFoundError,
    "Expired": ExpiredError,
    "NoShell": CommandStartError,
    "NoWorkingDir": CommandStartError,
    "NotExecutable": NotExecutableError,
    "RestartNeeded": RestartNeededError,
    "Sleeping": SleepingError,
    "Stalled": StalledError,
    "StartFailed": CommandStartError,
    "Suspended": SuspendedError,
}

_MAX_QUOTED_BODY = 500


def from_status(code: int, reason: str, message: str) -> ApiError:
    """The narrowest error for a `Status`."""
    kind = _BY_REASON.get(reason) or _BY_CODE.get(code, ApiError)
    return kind(code, reason, message)


def from_response(code: int, body: bytes) -> ApiError:
    """The same for an HTTP answer, which is not a `Status` if it is a proxy's."""
    try:
        status: Any = json.loads(body)
        return from_status(code, str(status.get("reason", "Unknown")), str(status["message"]))
    except (ValueError, KeyError, AttributeError):
        text = body[:_MAX_QUOTED_BODY].decode(errors="replace").strip()
        return from_status(code, "Unknown", text or "the answer gives no cause")
