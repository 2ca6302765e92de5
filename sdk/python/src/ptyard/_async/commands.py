"""Runs a command as one call where it fits in one, and otherwise as a stream."""

import base64
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from ptyard import wire
from ptyard._async import runtime
from ptyard._async.endpoint import AsyncEndpoint
from ptyard._async.process import AsyncProcess
from ptyard._codec import milliseconds, new_id
from ptyard._network import CLEANUP_SECONDS
from ptyard._results import ExecResult, exec_result
from ptyard.errors import CommandError, PtyardError

ROUTE = "exec/command"

# The limits of one call. The request's leaves room for the fields that a stream does not have.
MAX_REQUEST_BYTES = 5 * 1024 * 1024 - 4096
MAX_OUTPUT_BYTES = 16 * 1024 * 1024
MAX_TIMEOUT_MS = 24 * 3600 * 1000


def start_frame(
    command: str | Sequence[str], cwd: str | None, env: Mapping[str, str] | None, timeout: float | None
) -> wire.StartFrame:
    directory = None if cwd is None else os.fspath(cwd)
    start = wire.StartFrame(type="start", cwd=directory, timeout_ms=milliseconds(timeout))
    if isinstance(command, str):
        start.shell = command
    else:
        start.command = [os.fspath(argument) for argument in command]
    if env is not None:
        start.env = dict(env)
    return start


@asynccontextmanager
async def stream(
    endpoint: AsyncEndpoint, start: wire.StartFrame, stdin: runtime.Source | None
) -> AsyncIterator[AsyncProcess]:
    async with endpoint.websocket(ROUTE) as websocket:
        process = AsyncProcess(websocket, stdin)
        await process._start(start)
        yield process


async def run(
    endpoint: AsyncEndpoint,
    start: wire.StartFrame,
    stdin: runtime.Source,
    *,
    text: bool,
    max_bytes: int,
    id: str | None,
) -> ExecResult[Any]:
    if isinstance(stdin, str):
        stdin = stdin.encode()

    if isinstance(stdin, bytes) and _fits_one_call(start, stdin, max_bytes):
        return await _run_as_call(endpoint, start, stdin, text, max_bytes, id or new_id())
    if id is not None:
        raise ValueError("a command with this input or `max_bytes` needs a stream, which cannot have an id")
    return await _run_as_stream(endpoint, start, stdin, text, max_bytes)


def _fits_one_call(start: wire.StartFrame, stdin: bytes, max_bytes: int) -> bool:
    request_bytes = len(start.to_json().encode()) + len(stdin) * 4 // 3
    return request_bytes <= MAX_REQUEST_BYTES and max_bytes <= MAX_OUTPUT_BYTES


async def _run_as_call(
    endpoint: AsyncEndpoint, start: wire.StartFrame, stdin: bytes, text: bool, max_bytes: int, id: str
) -> ExecResult[Any]:
    request = wire.Command(
        command=start.command,
        shell=start.shell,
        cwd=start.cwd,
        env=start.env,
        timeout_ms=MAX_TIMEOUT_MS if start.timeout_ms is None else start.timeout_ms,
        stdin_base64=base64.b64encode(stdin).decode() if stdin else None,
        max_bytes=max_bytes,
        encoding="text" if text else "base64",
        id=id,
    )

    try:
        answer = await endpoint.post_with_retries(ROUTE, request, wire.CommandResult)
    except PtyardError:
        raise
    except BaseException:
        # The caller was interrupted, and hanging up does not end a command that has an id.
        with runtime.cleanup(), suppress(PtyardError):
            await cancel(endpoint, id, CLEANUP_SECONDS)
        raise

    if text:
        return exec_result(answer, answer.stdout or "", answer.stderr or "", answer.truncated)
    stdout = base64.b64decode(answer.stdout_base64 or "")
    stderr = base64.b64decode(answer.stderr_base64 or "")
    return exec_result(answer, stdout, stderr, answer.truncated)


async def cancel(endpoint: AsyncEndpoint, id: str, max_silence: float | None = None) -> None:
    await endpoint.post(f"{ROUTE}/cancel", wire.CancelCommand(id=id), wire.CommandResult, max_silence)


async def _run_as_stream(
    endpoint: AsyncEndpoint, start: wire.StartFrame, stdin: runtime.Source, text: bool, max_bytes: int
) -> ExecResult[Any]:
    try:
        async with stream(endpoint, start, stdin) as process:
            result = await process.wait(max_bytes=max_bytes)
    except CommandError as error:
        if text:
            error.stdout = _decode(error.stdout)
            error.stderr = _decode(error.stderr)
        raise

    if not text:
        return result
    stdout = _decode(result.stdout)
    stderr = _decode(result.stderr)
    return ExecResult(result.exit_code, stdout, stderr, result.signal, result.truncated, result.running_ms)


def _decode(output: str | bytes) -> str:
    return output if isinstance(output, str) else output.decode(errors="replace")
