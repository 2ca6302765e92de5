"""What the blocking client does differently from the asyncio one. `_async/runtime.py` has the same names."""

import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import IO, Any, TypeVar

from anyio.from_thread import BlockingPortal, start_blocking_portal

from ptyard._async import runtime as async_runtime

T = TypeVar("T")

Source = str | bytes | IO[bytes] | Iterable[str | bytes]
Condition = threading.Condition


def sleep(seconds: float) -> None:
    time.sleep(seconds)


def run_blocking(function: Callable[..., T], *arguments: object) -> T:
    return function(*arguments)


def cleanup() -> AbstractContextManager[object]:
    """An interrupt is raised only once, so the last call needs no shield."""
    return nullcontext()


def iterate(source: Iterable[str | bytes]) -> Generator[str | bytes, None, None]:
    yield from source


class WebSocket:
    """The asyncio WebSocket, run by a thread of its own.

    The library's blocking client reads and writes one TLS socket from two threads. OpenSSL does not allow
    that, and now and then a write is lost.
    """

    def __init__(self, portal: BlockingPortal, websocket: async_runtime.WebSocket) -> None:
        self._portal = portal
        self._websocket = websocket
        self._receiving: Future[str | bytes] | None = None

    def send(self, message: str | bytes) -> None:
        self._portal.call(self._websocket.send, message)

    def recv(self) -> str | bytes:
        # A caller that was interrupted and comes back still gets the message that it was waiting for.
        if self._receiving is None:
            self._receiving = self._portal.start_task_soon(self._websocket.recv)
        message = self._receiving.result()
        self._receiving = None
        return message


@contextmanager
def open_websocket(url: str, options: dict[str, Any]) -> Iterator[WebSocket]:
    with start_blocking_portal() as portal:
        connection = portal.wrap_async_context_manager(async_runtime.open_websocket(url, options))
        with connection as websocket:
            yield WebSocket(portal, websocket)
