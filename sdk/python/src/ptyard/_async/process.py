"""A command whose three pipes are streamed over a WebSocket.

Nothing reads ahead in the background. Whichever call has to wait, for output or for room to
write, receives the next frame on behalf of all.
"""

import signal as signals
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from pydantic import TypeAdapter
from websockets.exceptions import ConnectionClosed

from ptyard import errors, wire
from ptyard._async import runtime
from ptyard._async.chunks import CHUNK_BYTES, chunks
from ptyard._codec import parse_union
from ptyard._results import ExecResult, Output, exec_result

# Linux's, which this machine's own `signal` module may lack.
SIGNAL_NAMES = {
    f"SIG{name}"
    for names in (
        "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT",
        "CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS",
    )
    for name in names.split()
}

# More unacknowledged input than this would hold back a signal or a cancel.
WINDOW_BYTES = 1024 * 1024
DEFAULT_MAX_BYTES = 1024 * 1024

_STDOUT = 1
_STDERR = 2
_FRAME: TypeAdapter[wire.CommandServerFrame] = TypeAdapter(wire.CommandServerFrame)


class AsyncProcess:
    """A running command. Iterate over it for its `Output`. One caller may write while another reads."""

    def __init__(self, websocket: runtime.WebSocket, stdin: runtime.Source | None) -> None:
        self._websocket = websocket
        self._input = None if stdin is None else chunks(stdin)
        self._is_stdin_open = True
        self._sent = 0
        self._acknowledged = 0
        self._output: deque[Output] = deque()
        self._exit: wire.ExitFrame | None = None
        self._failure: str | None = None
        self._was_cancelled = False
        self._changed = runtime.Condition()
        self._is_receiving = False
        self.pid = 0
        """Its process id in the workspace."""

    @property
    def exit_code(self) -> int | None:
        """None until it has been seen to complete."""
        return None if self._exit is None else self._exit.exit_code

    async def write(self, data: runtime.Source) -> None:
        """Waits while the process is not reading. Output that comes meanwhile is held until you read it.

        Input is dropped once the process has closed its stdin or ended.
        """
        if self._input is not None or not self._is_stdin_open:
            raise ValueError("stdin is closed, or was given at the start")

        async for chunk in chunks(data):
            await self._receive_until(self._has_room)
            if self._has_ended():
                return
            await self._send_input(chunk)

    async def close_stdin(self) -> None:
        """The process reads end of file, and its output goes on."""
        self._input = None
        if self._is_stdin_open:
            self._is_stdin_open = False
            await self._send(wire.EofFrame(type="eof").to_json())

    async def signal(self, signal: str | signals.Signals) -> None:
        """Signals the process's group, as with `"SIGINT"`."""
        name = signal if isinstance(signal, str) else signal.name
        # The server would take it for a broken client, and end the command.
        if "SIG" + name.upper().removeprefix("SIG") not in SIGNAL_NAMES:
            raise ValueError(f"there is no signal {name!r}")
        await self._send(wire.SignalFrame(type="signal", signal=name).to_json())

    async def cancel(self) -> None:
        """Ends the process and all that it started. Iteration then just ends, and `wait` raises."""
        self._was_cancelled = True
        await self._send(wire.CancelFrame(type="cancel").to_json())

    async def __aiter__(self) -> AsyncIterator[Output]:
        """Raises a `CommandError` after the last output if the command timed out or was lost."""
        while output := await self._next_output():
            yield output
        if not self._was_cancelled:
            self._result(b"", b"", truncated=False)

    async def wait(self, *, max_bytes: int = DEFAULT_MAX_BYTES) -> ExecResult[bytes]:
        """Waits for the end. The result has the output that was not read yet, up to `max_bytes` a stream."""
        kept = {"stdout": bytearray(), "stderr": bytearray()}
        truncated = False

        while output := await self._next_output():
            room = max_bytes - len(kept[output.stream])
            kept[output.stream] += output.data[:room]
            if len(output.data) > room:
                truncated = True

        return self._result(bytes(kept["stdout"]), bytes(kept["stderr"]), truncated)

    async def _start(self, start: wire.StartFrame) -> None:
        await self._send(start.to_json())
        await self._receive_until(lambda: self.pid != 0)
        if self.pid == 0:
            raise errors.TransportError(f"the command may or may not have started: {self._failure}")

    def _result(self, stdout: bytes, stderr: bytes, truncated: bool) -> ExecResult[bytes]:
        if self._exit is None:
            raise errors.CommandLostError(f"the command's result is unknown: {self._failure}", stdout, stderr)
        return exec_result(self._exit, stdout, stderr, truncated)

    def _has_ended(self) -> bool:
        return self._exit is not None or self._failure is not None

    def _has_room(self) -> bool:
        return self._sent - self._acknowledged + CHUNK_BYTES <= WINDOW_BYTES

    def _can_feed(self) -> bool:
        return self._input is not None and self._has_room()

    async def _next_output(self) -> Output | None:
        while not self._output and not self._has_ended():
            if self._can_feed():
                await self._feed()
            else:
                await self._receive_until(lambda: bool(self._output) or self._can_feed())
        return self._output.popleft() if self._output else None

    async def _feed(self) -> None:
        chunk = None if self._input is None else await anext(self._input, None)
        if chunk is None:
            await self.close_stdin()
        else:
            await self._send_input(chunk)

    async def _send_input(self, chunk: bytes) -> None:
        self._sent += len(chunk)
        await self._send(chunk)

    async def _send(self, frame: str | bytes) -> None:
        # The frames that are still to be received say why it closed.
        with suppress(ConnectionClosed):
            await self._websocket.send(frame)

    async def _receive_until(self, is_done: Callable[[], bool]) -> None:
        """Also returns at the command's end."""
        while True:
            async with self._changed:
                while self._is_receiving and not is_done():
                    await self._changed.wait()
                if is_done() or self._has_ended():
                    return
                self._is_receiving = True

            try:
                await self._receive()
            finally:
                self._is_receiving = False
                async with self._changed:
                    self._changed.notify_all()

    async def _receive(self) -> None:
        try:
            message = await self._websocket.recv()
        except ConnectionClosed as closed:
            self._failure = f"the stream ended: {closed}"
            return

        if isinstance(message, str):
            self._take_frame(parse_union(_FRAME, message))
        elif len(message) > 1 and message[0] in (_STDOUT, _STDERR):
            self._output.append(Output("stdout" if message[0] == _STDOUT else "stderr", message[1:]))

    def _take_frame(self, frame: wire.CommandServerFrame) -> None:
        if isinstance(frame, wire.StartedFrame):
            self.pid = frame.pid
        elif isinstance(frame, wire.AckFrame):
            self._acknowledged = frame.input_offset
        elif isinstance(frame, wire.ExitFrame):
            self._exit = frame
        elif isinstance(frame, wire.ErrorFrame):
            raise errors.from_status(frame.code, frame.reason, frame.message)
