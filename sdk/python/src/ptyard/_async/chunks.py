"""Reads whatever a caller gives as input or as a file's contents."""

import inspect
from collections.abc import AsyncGenerator

from ptyard._async import runtime

# The most that a command's stream takes in one frame.
CHUNK_BYTES = 256 * 1024


async def chunks(source: runtime.Source) -> AsyncGenerator[bytes, None]:
    """Pieces of at most `CHUNK_BYTES`, none of them empty."""
    if isinstance(source, str):
        source = source.encode()
    if isinstance(source, bytes | bytearray | memoryview):
        source = [bytes(source)]

    # Iterating over a file would go by lines, of any length.
    read = getattr(source, "read", None)
    if read is not None and not inspect.iscoroutinefunction(read):
        while chunk := await runtime.run_blocking(read, CHUNK_BYTES):
            yield chunk
        return

    async for piece in runtime.iterate(source):
        for start in range(0, len(piece), CHUNK_BYTES):
            yield piece[start : start + CHUNK_BYTES]
