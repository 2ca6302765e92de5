"""One prompt and what the agent does about it."""

from collections.abc import AsyncIterator
from contextlib import aclosing

from ptyard import wire
from ptyard._async.endpoint import AsyncEndpoint
from ptyard._async.history import AsyncHistoryReader
from ptyard._codec import milliseconds
from ptyard._turn_filter import TurnFilter


class AsyncTurnStream:
    """Iterate over it for the turn's history entries, from its prompt to its end.

    The turn goes on whether or not anyone reads it.
    """

    def __init__(self, endpoint: AsyncEndpoint, turn: wire.Turn) -> None:
        self._endpoint = endpoint
        self.turn = turn
        """As last seen. After the iteration it has its `stop_reason` and final `message`."""

    async def __aiter__(self) -> AsyncIterator[wire.HistoryEntry]:
        entries = TurnFilter(self.turn)
        history = AsyncHistoryReader(self._endpoint, entries.seq)

        if self.turn.status != "completed":
            async with aclosing(history.follow()) as followed:
                async for entry in followed:
                    if entries.read(entry):
                        yield entry
                    if entries.may_have_missed_end:
                        entries.learn(await self.wait(timeout=0))
                    if entries.has_ended or self.turn.status == "completed":
                        break

        # The history has all that it will get of a turn that is over, which may not include its end.
        if not entries.has_ended:
            async with aclosing(history.read()) as rest:
                async for entry in rest:
                    if entries.read(entry):
                        yield entry
                    if entries.has_ended:
                        break

        await self.wait()

    async def wait(self, *, timeout: float | None = None) -> wire.Turn:
        """If `timeout` (an hour) passes first, the answer has no `stop_reason`, and the turn goes on."""
        request = wire.WaitTurn(id=self.turn.id, timeout_ms=milliseconds(timeout))
        self.turn = await self._endpoint.post("exec/wait", request, wire.Turn)
        return self.turn

    async def cancel(self) -> None:
        await self._endpoint.post("exec/cancel", wire.CancelTurn(id=self.turn.id), wire.ConversationState)
