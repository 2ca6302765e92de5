"""What calls return, where that is not one of the wire types."""

import re
from dataclasses import dataclass
from typing import AnyStr, Generic, Literal

import httpx

from ptyard import wire
from ptyard.errors import CommandCancelledError, CommandFailedError, CommandLostError, CommandTimeoutError

_QUOTED_STDERR = 1000
_WARNING = re.compile(r'299 - "([^"]*)"')


@dataclass(frozen=True)
class ExecResult(Generic[AnyStr]):
    """A command that ran to its end. Any other end is a `CommandError`."""

    exit_code: int
    """The process's own, or 128 plus the number of the `signal` that ended it."""
    stdout: AnyStr
    stderr: AnyStr
    signal: str | None
    truncated: bool
    """Whether output beyond `max_bytes` is missing."""
    running_ms: int

    def check(self) -> "ExecResult[AnyStr]":
        """Raises `CommandFailedError` unless the exit code is 0."""
        if self.exit_code == 0:
            return self
        message = f"the command exited with {self.exit_code}: {self.stderr[-_QUOTED_STDERR:]!r}"
        raise CommandFailedError(message, self.stdout, self.stderr)


def exec_result(
    end: wire.CommandResult | wire.ExitFrame, stdout: AnyStr, stderr: AnyStr, truncated: bool
) -> ExecResult[AnyStr]:
    if end.status == "completed" and end.exit_code is not None:
        return ExecResult(end.exit_code, stdout, stderr, end.signal, truncated, end.running_ms)
    if end.status == "timedOut":
        raise CommandTimeoutError(f"the command timed out after {end.running_ms} ms", stdout, stderr)
    if end.status == "cancelled":
        raise CommandCancelledError("the command was cancelled", stdout, stderr)
    raise CommandLostError(f"the command's result is unknown: its status is {end.status}", stdout, stderr)


@dataclass(frozen=True)
class Output:
    """A piece of a command's output. It can end in the middle of a character."""

    stream: Literal["stdout", "stderr"]
    data: bytes


@dataclass(frozen=True)
class Log:
    """A shell session's output."""

    content: bytes
    session_id: str
    offset: int
    """Where to go on reading."""
    incomplete: bool
    """Whether the last output may be missing: after a crash, or from an archive that is behind."""

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")


@dataclass(frozen=True)
class Diff:
    patch: bytes
    """What `git apply` takes. It need not be UTF-8."""
    notices: list[str]
    """What its reader should know, such as that someone else was at work, or that the archive is behind."""

    @property
    def text(self) -> str:
        return self.patch.decode(errors="replace")


def diff_result(response: httpx.Response) -> Diff:
    return Diff(response.content, _WARNING.findall(response.headers.get("Warning", "")))
