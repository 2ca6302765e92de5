import asyncio
import hashlib
import io
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

import ptyard
from gate import Gate, ends

MIB = 1024 * 1024


def test_pipes_and_exit_code(ws: ptyard.Workspace) -> None:
    result = ws.exec("cat; echo $WORD $PWD >&2; exit 7", stdin="é\r\n", cwd="/tmp", env={"WORD": "in"})
    assert (result.stdout, result.stderr, result.exit_code) == ("é\r\n", "in /tmp\n", 7)
    with pytest.raises(ptyard.CommandFailedError, match="exited with 7"):
        result.check()


def test_streamed_text_is_input_and_never_an_order(ws: ptyard.Workspace) -> None:
    text = '{"type":"cancel"}'
    assert ws.exec(["cat"], stdin=[text]).stdout == text
    assert ws.exec(["cat"], stdin=io.StringIO("é" * MIB), max_bytes=2 * MIB).stdout == "é" * MIB


def test_a_misspelled_signal_leaves_the_command_running(ws: ptyard.Workspace) -> None:
    with ws.exec_stream(["cat"]) as process:
        with pytest.raises(ValueError, match="SIGFOO"):
            process.signal("SIGFOO")
        process.close_stdin()
        assert process.wait().exit_code == 0


def test_bytes_are_exact(ws: ptyard.Workspace) -> None:
    data = bytes(range(256))
    assert ws.exec(["cat"], stdin=data, text=False).stdout == data
    assert ws.exec(["cat"], stdin=b"a\xff").stdout == "a\ufffd"


@pytest.mark.parametrize("size", [3_900_000, 8 * MIB], ids=["largest call", "stream"])
def test_large_input(ws: ptyard.Workspace, size: int) -> None:
    data = random.randbytes(size)
    result = ws.exec(["cat"], stdin=data, text=False, max_bytes=size)
    assert hashlib.sha256(result.stdout).digest() == hashlib.sha256(data).digest()
    assert not result.truncated


def test_input_that_needs_a_stream_takes_no_id(ws: ptyard.Workspace) -> None:
    with pytest.raises(ValueError, match="cannot have an id"):
        ws.exec(["cat"], stdin=io.BytesIO(), id="once")


def test_input_that_is_not_read(ws: ptyard.Workspace) -> None:
    assert ws.exec(["head", "-c", "2"], stdin=b"x" * 16 * MIB).stdout == "xx"


@pytest.mark.parametrize("stdin", [b"", []], ids=["call", "stream"])
class TestBothForms:
    def test_truncation(self, ws: ptyard.Workspace, stdin: bytes | list[bytes]) -> None:
        result = ws.exec(["echo", "abcdef"], stdin=stdin, max_bytes=3)
        assert (result.stdout, result.truncated) == ("abc", True)

    def test_a_timeout_raises(self, ws: ptyard.Workspace, stdin: bytes | list[bytes]) -> None:
        with pytest.raises(ptyard.CommandTimeoutError) as raised:
            ws.exec(["sleep", "600"], stdin=stdin, timeout=0.05)
        assert raised.value.stdout == ""

    def test_start_errors(self, ws: ptyard.Workspace, stdin: bytes | list[bytes]) -> None:
        with pytest.raises(ptyard.CommandNotFoundError, match="no-such-program"):
            ws.exec(["no-such-program"], stdin=stdin)
        with pytest.raises(ptyard.NotExecutableError):
            ws.exec(["/etc/passwd"], stdin=stdin)
        with pytest.raises(ptyard.CommandStartError) as raised:
            ws.exec(["true"], stdin=stdin, cwd="no-such-folder")
        assert raised.value.reason == "NoWorkingDir"

    def test_ctrl_c_cancels(self, ws: ptyard.Workspace, gate: Gate, stdin: bytes | list[bytes]) -> None:
        main = threading.get_ident()

        def interrupt() -> str:
            pid = gate.await_arrival()
            signal.pthread_kill(main, signal.SIGINT)
            return pid

        # A shell starts its background jobs with SIGINT ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with ThreadPoolExecutor() as pool:
            pid = pool.submit(interrupt)
            with pytest.raises(KeyboardInterrupt):
                ws.exec(gate.command, stdin=stdin, timeout=None)
        assert ends(ws, pid.result())

    async def test_cancelling_the_task_cancels(
        self, ws: ptyard.Workspace, async_ws: ptyard.AsyncWorkspace, gate: Gate, stdin: bytes | list[bytes]
    ) -> None:
        running = asyncio.create_task(async_ws.exec(gate.command, stdin=stdin, timeout=None))
        pid = await asyncio.to_thread(gate.await_arrival)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        assert ends(ws, pid)


async def test_an_anyio_scope_cancels(
    ws: ptyard.Workspace, async_ws: ptyard.AsyncWorkspace, gate: Gate
) -> None:
    async with anyio.create_task_group() as group:
        group.start_soon(lambda: async_ws.exec(gate.command, timeout=None))
        pid = await asyncio.to_thread(gate.await_arrival)
        group.cancel_scope.cancel()
    assert ends(ws, pid)


def test_cancel_by_id(ws: ptyard.Workspace, gate: Gate, name: str) -> None:
    with ThreadPoolExecutor() as pool:
        running = pool.submit(lambda: ws.exec(f"echo before; {gate.command}", id=name))
        gate.await_arrival()
        ws.cancel_exec(name)
    with pytest.raises(ptyard.CommandCancelledError) as raised:
        running.result()
    assert raised.value.stdout == "before\n"


def test_a_lost_pod_raises(client: ptyard.Client) -> None:
    with client.workspaces.create() as ws, ThreadPoolExecutor() as pool:
        gate = Gate(ws, ".")
        running = pool.submit(lambda: ws.exec(gate.command))
        gate.await_arrival()
        with ws.exec_stream(["cat"]) as process:
            ws.suspend(wait=False)
            with pytest.raises(ptyard.CommandLostError):
                list(process)
        with pytest.raises(ptyard.CommandLostError):
            running.result()


async def test_many_at_once(async_ws: ptyard.AsyncWorkspace) -> None:
    results = await asyncio.gather(*(async_ws.exec(["echo", str(number)]) for number in range(50)))
    assert [int(result.stdout) for result in results] == list(range(50))


def test_a_dialogue_and_a_half_close(ws: ptyard.Workspace) -> None:
    with ws.exec_stream("cat; echo closed >&2; exit 3") as process:
        process.write("ping")
        assert next(iter(process)) == ptyard.Output("stdout", b"ping")
        process.close_stdin()
        assert list(process) == [ptyard.Output("stderr", b"closed\n")]
        assert process.exit_code == 3
        with pytest.raises(ValueError, match="stdin is closed"):
            process.write("late")


def test_a_signal_passes_unread_input(ws: ptyard.Workspace) -> None:
    with ws.exec_stream(["sleep", "600"]) as process:
        process.write(b"x" * MIB)
        process.signal(signal.SIGTERM)
        result = process.wait()
    assert (result.exit_code, result.signal) == (143, "SIGTERM")


async def test_a_cancel_passes_a_blocked_writer(async_ws: ptyard.AsyncWorkspace) -> None:
    offered = 0
    is_past_window = asyncio.Event()

    def endless() -> bytes:
        nonlocal offered
        offered += MIB // 4
        if offered > MIB:
            is_past_window.set()
        return b"x" * (MIB // 4)

    async with async_ws.exec_stream(["sleep", "600"]) as process:
        writing = asyncio.create_task(process.write(iter(endless, b"")))
        await is_past_window.wait()
        # A writer that ignored the window would go on during this call.
        await async_ws.exec(["true"])
        assert offered < 3 * MIB

        await process.cancel()
        assert [output async for output in process] == []
        await writing
        with pytest.raises(ptyard.CommandCancelledError):
            await process.wait()


def test_one_thread_writes_while_another_reads(ws: ptyard.Workspace) -> None:
    with ws.exec_stream(["wc", "-c"]) as process, ThreadPoolExecutor() as pool:
        reading = pool.submit(process.wait)
        process.write(b"x" * 16 * MIB)
        process.close_stdin()
        assert int(reading.result().stdout) == 16 * MIB


def test_writing_everything_first_does_not_deadlock(ws: ptyard.Workspace) -> None:
    with ws.exec_stream(["cat"]) as process:
        process.write(b"x" * 16 * MIB)
        process.close_stdin()
        assert sum(len(output.data) for output in process) == 16 * MIB


def test_leaving_the_block_cancels(ws: ptyard.Workspace) -> None:
    with ws.exec_stream(["yes"]) as process:
        assert next(iter(process)).data.startswith(b"y\n")
    assert ends(ws, process.pid)
