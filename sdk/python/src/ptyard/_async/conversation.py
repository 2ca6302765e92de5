"""A conversation with a workspace's coding agent."""

from collections.abc import AsyncIterator

from ptyard import wire
from ptyard._async.history import AsyncHistoryReader
from ptyard._async.session import AsyncSession
from ptyard._async.transport import Request
from ptyard._async.turn import AsyncTurnStream
from ptyard._codec import milliseconds, new_id
from ptyard._results import Diff, diff_result
from ptyard.errors import ConflictError

# The narrowest first.
_ALLOW = ("allow_once", "allow_always")
_REJECT = ("reject_once", "reject_always")


class AsyncConversation:
    def __init__(self, session: AsyncSession) -> None:
        self._session = session

    @property
    def name(self) -> str:
        """The AgentSession's name in Kubernetes."""
        return self._session.endpoint.name

    async def prompt(self, text: str, *, id: str | None = None) -> AsyncTurnStream:
        """Queues a turn, once, even if the connection breaks. A repeated `id` gives the first turn again."""
        request = wire.Prompt(text=text, id=id or new_id())
        turn = await self._session.post("exec/prompt", request, wire.Turn, has_id=True)
        return AsyncTurnStream(self._session.endpoint, turn)

    async def wait(self, id: str | None = None, *, timeout: float | None = None) -> wire.Turn:
        """Waits for a turn, by default the latest. If time is up first, it has no `stop_reason`."""
        request = wire.WaitTurn(id=id, timeout_ms=milliseconds(timeout))
        return await self._session.endpoint.post("exec/wait", request, wire.Turn)

    async def cancel(self) -> wire.ConversationState:
        """Cancels the running turn and all that are queued."""
        return await self._session.endpoint.post("exec/cancel", wire.CancelTurn(), wire.ConversationState)

    async def interrupt(self) -> wire.AgentCommand:
        """Ends the agent's running command, and the turn goes on. Raises `ConflictError` if none runs."""
        return await self._session.endpoint.post("exec/interrupt", wire.InterruptCommand(), wire.AgentCommand)

    async def checkpoints(self) -> wire.CheckpointList:
        """What each turn changed, with the numbers that `diff` and `undo` take."""
        return await self._session.endpoint.get("log/checkpoints", wire.CheckpointList)

    async def diff(self, turn: int | None = None) -> Diff:
        """One turn's changes, by default the whole conversation's. It needs no pod."""
        return diff_result(await self._session.endpoint.send(Request("GET", "log/diff", {"turn": turn})))

    async def undo(self, turn: int | None = None) -> wire.TurnChanges:
        """Reverses a turn, by default the latest that changed files, once, even if the connection breaks.

        It raises `ConflictError`, and changes nothing, where later edits conflict.
        """
        request = wire.Undo(turn=turn, id=new_id())
        return await self._session.endpoint.post_with_retries("exec/undo", request, wire.TurnChanges)

    async def status(self) -> wire.ConversationState:
        return await self._session.endpoint.get("log/status", wire.ConversationState)

    def history(self, *, after: int = 0, follow: bool = False) -> AsyncIterator[wire.HistoryEntry]:
        """The entries after that `seq`. With `follow` it waits for more, and resumes by itself."""
        reader = AsyncHistoryReader(self._session.endpoint, after)
        return reader.follow() if follow else reader.read()

    async def pending_permissions(self) -> list[wire.Permission]:
        state = await self.status()
        return state.pending_permissions

    async def approve(self, permission: wire.Permission | str) -> bool:
        """Takes a request or its id. False if it was not pending: the policy or a person came first."""
        return await self._decide(permission, _ALLOW)

    async def deny(self, permission: wire.Permission | str) -> bool:
        """As `approve`. After False, the history says whether it was allowed."""
        return await self._decide(permission, _REJECT)

    async def ticket(self, *, read_only: bool = False) -> wire.Ticket:
        """Lets a browser join over ACP at the gateway endpoint, or only read the history."""
        if read_only:
            return await self._session.endpoint.get("log/ticket", wire.Ticket)
        return await self._session.get("attach/ticket", wire.Ticket)

    async def delete(self) -> None:
        """This erases its history."""
        await self._session.delete()

    async def _decide(self, permission: wire.Permission | str, kinds: tuple[str, ...]) -> bool:
        if isinstance(permission, str):
            pending = {request.id: request for request in await self.pending_permissions()}
            if permission not in pending:
                return False
            permission = pending[permission]

        offered = [option for kind in kinds for option in permission.options if option.kind == kind]
        if not offered:
            raise ValueError(f"the agent offers no option of the kind {' or '.join(kinds)}")

        decision = wire.Decision(id=permission.id, option_id=offered[0].option_id)
        try:
            await self._session.endpoint.post("exec/permission", decision, wire.ConversationState)
        except ConflictError as error:
            if error.reason != "Conflict":
                raise
            return False
        return True
