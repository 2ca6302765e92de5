"""What the blocking client does differently from the asyncio one. `_async/runtime.py` has the same names."""

import socket
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import IO, Any, TypeVar

from websockets.sync.client import ClientConnection, connect

from ptyard._network import SOCKET_OPTIONS

T = TypeVar("T")

Source = str | bytes | IO[bytes] | Iterable[bytes]
Condition = threading.Condition
WebSocket = ClientConnection


def sleep(seconds: float) -> None:
    time.sleep(seconds)


def run_blocking(function: Callable[..., T], *arguments: object) -> T:
    return function(*arguments)


def cleanup() -> AbstractContextManager[object]:
    """An interrupt is raised only once, so the last call needs no shield."""
    return nullcontext()


def iterate(source: Iterable[bytes]) -> Generator[bytes, None, None]:
    yield from source


@contextmanager
def open_websocket(url: str, options: dict[str, Any]) -> Iterator[WebSocket]:
    """It ends with no closing handshake, which would wait behind unread output."""
    with connect(url, close_timeout=0, **options) as websocket:
        try:
            for option in SOCKET_OPTIONS:
                websocket.socket.setsockopt(*option)
            yield websocket
        finally:
            # The plain socket's method leaves TLS in place for the library's reading thread.
            with suppress(OSError):
                socket.socket.shutdown(websocket.socket, socket.SHUT_RDWR)
