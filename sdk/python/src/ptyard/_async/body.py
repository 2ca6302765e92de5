"""Reads a streamed answer. A broken connection is a `TransportError` at the point where the caller reads."""

from collections.abc import AsyncIterator

import httpx
from httpx_sse import EventSource

from ptyard._network import http_errors


async def read(response: httpx.Response) -> bytes:
    with http_errors(response.url.host):
        return await response.aread()


async def pieces(response: httpx.Response) -> AsyncIterator[bytes]:
    with http_errors(response.url.host):
        async for piece in response.aiter_bytes():
            yield piece


async def text(response: httpx.Response) -> AsyncIterator[str]:
    with http_errors(response.url.host):
        async for piece in response.aiter_text():
            yield piece


async def lines(response: httpx.Response) -> AsyncIterator[bytes]:
    """Only a newline ends one. httpx would also split at other characters, which JSON may hold."""
    rest = b""
    async for piece in pieces(response):
        *whole, rest = (rest + piece).split(b"\n")
        for line in whole:
            yield line


async def events(response: httpx.Response) -> AsyncIterator[str]:
    """The data of each server-sent event. Keep-alives have none."""
    with http_errors(response.url.host):
        async for event in EventSource(response).aiter_sse():
            if event.data:
                yield event.data
