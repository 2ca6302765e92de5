"""Reads whatever a caller gives as input or as a file's contents."""

import inspect
from collections.abc import AsyncGenerator

from ptyard._async import runtime

# The most that a command's stream takes in one frame.
CHUNK_BYTES = 256 * 1024


async def chunks(source: runtime.Source) -> AsyncGenerator[bytes, None]:
    """Pieces of at most `CHUNK_BYTES`, none of them empty."""
    if isinstance(source, str | bytes | bytearray | memoryview):
        source = [_as_bytes(source)]

    # Iterating over a file would go by lines, of any length.
    read = getattr(source, "read", None)
    if read is not None and not inspect.iscoroutinefunction(read):
        while chunk := await runtime.run_blocking(read, CHUNK_BYTES):
            for piece in _split(chunk):
                yield piece
        return

    async for chunk in runtime.iterate(source):
        for piece in _split(chunk):
            yield piece


def _split(chunk: str | bytes) -> list[bytes]:
    data = _as_bytes(chunk)
    return [data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES)]


def _as_bytes(data: str | bytes | bytearray | memoryview) -> bytes:
    """Text must never reach a command's stream as it is, where a text frame is an order."""
    return data.encode() if isinstance(data, str) else bytes(memoryview(data))
