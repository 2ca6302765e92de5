"""Reads a conversation's history across calls and broken connections. No entry is repeated or skipped."""

from collections.abc import AsyncGenerator

import httpx
from pydantic import TypeAdapter

from ptyard import wire
from ptyard._async import body, runtime
from ptyard._async.endpoint import AsyncEndpoint
from ptyard._async.transport import Request
from ptyard._codec import parse, parse_union
from ptyard.errors import ConflictError, ServerTimeoutError, TransportError, UnavailableError

# The pauses between tries in a row to open the history.
RECONNECT_SECONDS = (0.1, 0.5, 1, 2, 5, 5, 10, 10, 15, 15)
# The server sends keep-alives several times in this time.
MAX_SILENCE_SECONDS = 70

_ENTRY: TypeAdapter[wire.HistoryEntry] = TypeAdapter(wire.HistoryEntry)


class AsyncHistoryReader:
    def __init__(self, endpoint: AsyncEndpoint, after: int) -> None:
        self._endpoint = endpoint
        self._seq = after
        self._last: wire.HistoryEntry | None = None
        self._was_archived = False

    async def read(self) -> AsyncGenerator[wire.HistoryEntry, None]:
        """The entries that exist now."""
        while True:
            response = await self._endpoint.send(Request("GET", "log", {"after": self._seq}))
            await self._check_source(response)

            page = parse(wire.HistoryPage, response.content)
            for entry in page.entries:
                yield self._advance(entry)
            if not page.more or not page.entries:
                return

    async def follow(self) -> AsyncGenerator[wire.HistoryEntry, None]:
        """Ends only with an error, as when the workspace has no pod and all has been read."""
        failures = 0
        while True:
            query = {"follow": True, "after": self._seq}
            request = Request("GET", "log", query, max_silence=MAX_SILENCE_SECONDS)
            try:
                async with self._endpoint.stream(request) as response:
                    await self._check_source(response)
                    failures = 0
                    async for data in body.events(response):
                        yield self._advance(parse_union(_ENTRY, data))
            except (TransportError, UnavailableError, ServerTimeoutError):
                if failures == len(RECONNECT_SECONDS):
                    raise

            await runtime.sleep(RECONNECT_SECONDS[failures])
            failures += 1

    def _advance(self, entry: wire.HistoryEntry) -> wire.HistoryEntry:
        self._seq = entry.seq
        self._last = entry
        return entry

    async def _check_source(self, response: httpx.Response) -> None:
        """A pod and the archive number entries alike only until a history starts over."""
        is_archived = "x-ptyard-archived" in response.headers
        if self._last is not None and is_archived != self._was_archived:
            page = await self._endpoint.get("log", wire.HistoryPage, {"after": self._seq - 1, "limit": 1})
            if page.entries != [self._last]:
                message = f"the pod and the archive differ at entry {self._seq}; read it from its start"
                raise ConflictError(409, "Conflict", message)
        self._was_archived = is_archived
