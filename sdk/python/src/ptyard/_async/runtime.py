"""What the asyncio client does differently from the blocking one. `_sync/runtime.py` has the same names."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Callable, Iterable
from contextlib import AbstractContextManager, asynccontextmanager
from typing import IO, Any, TypeVar

import anyio
from websockets.asyncio.client import ClientConnection, connect

from ptyard._network import CLEANUP_SECONDS, SOCKET_OPTIONS

T = TypeVar("T")

Source = str | bytes | IO[bytes] | Iterable[str | bytes] | AsyncIterable[str | bytes]
Condition = asyncio.Condition
WebSocket = ClientConnection


async def sleep(seconds: float) -> None:
    await asyncio.sleep(seconds)


async def run_blocking(function: Callable[..., T], *arguments: object) -> T:
    return await asyncio.to_thread(function, *arguments)


def cleanup() -> AbstractContextManager[object]:
    """Lets a cancelled task make a last call. Inside an AnyIO cancel scope, every await would fail."""
    return anyio.move_on_after(CLEANUP_SECONDS, shield=True)


async def iterate(
    source: Iterable[str | bytes] | AsyncIterable[str | bytes],
) -> AsyncGenerator[str | bytes, None]:
    if isinstance(source, AsyncIterable):
        async for chunk in source:
            yield chunk
    else:
        for chunk in source:
            yield chunk


@asynccontextmanager
async def open_websocket(url: str, options: dict[str, Any]) -> AsyncIterator[WebSocket]:
    """It ends with no closing handshake, which would wait behind unread output."""
    try:
        websocket = await connect(url, **options)
    except asyncio.TimeoutError as error:
        # Python 3.10 has two classes of this name.
        raise TimeoutError("the handshake timed out") from error

    try:
        for option in SOCKET_OPTIONS:
            websocket.transport.get_extra_info("socket").setsockopt(*option)
        yield websocket
    finally:
        websocket.transport.abort()
