"""A live terminal."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Literal, TypedDict

from typing_extensions import Unpack

from ptyard import wire
from ptyard._async import body
from ptyard._async.resources import env_list
from ptyard._async.session import AsyncSession
from ptyard._async.transport import Request
from ptyard._codec import Query, milliseconds, new_id
from ptyard._results import Log


class Reading(TypedDict, total=False):
    """How a call collects output."""

    max_bytes: int
    offset: int
    raw: bool
    session_id: str


class AsyncShell:
    """It keeps its directory and variables between calls, and people can attach to it.

    Times are in seconds, and None is the server's default. Look at an answer's `status`: a command that
    is still `running` has no `exit_code`. Interrupting a call leaves the terminal's command going.
    """

    def __init__(self, session: AsyncSession) -> None:
        self._session = session

    @property
    def name(self) -> str:
        """The Shell's name in Kubernetes."""
        return self._session.endpoint.name

    async def start(
        self,
        command: str | Sequence[str] | None = None,
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        spec: Mapping[str, Any] | None = None,
    ) -> None:
        """Creates the Shell, for a program or settings of your own. `spec` has any of its other fields."""
        fields = dict(spec or {})
        if command is not None:
            fields["command"] = ["sh", "-c", command] if isinstance(command, str) else list(command)
        if cwd is not None:
            fields["workingDir"] = cwd
        if env is not None:
            fields["env"] = env_list(env)
        await self._session.create(fields)

    async def run(
        self,
        command: str,
        *,
        timeout: float | None = None,
        on_timeout: Literal["continue", "interrupt"] | None = None,
        id: str | None = None,
        **reading: Unpack[Reading],
    ) -> wire.Answer:
        """Runs shell text, once, even if the connection breaks."""
        request = wire.Run(
            command=command,
            id=id or new_id(),
            timeout_ms=milliseconds(timeout),
            on_timeout=on_timeout,
            **reading,
        )
        return await self._session.post("exec/run", request, wire.Answer, has_id=True)

    async def send(self, text: str, *, wait: float | None = None, **reading: Unpack[Reading]) -> wire.Answer:
        """Types raw input, with no Enter."""
        request = wire.Send(text=text, wait_ms=milliseconds(wait), **reading)
        return await self._session.post("exec/send", request, wire.Answer)

    async def step(
        self,
        text: str | None = None,
        *,
        until: str | None = None,
        quiet: float | None = None,
        timeout: float | None = None,
        **reading: Unpack[Reading],
    ) -> wire.Answer:
        """Types `text` and Enter, then waits for the regular expression `until`, or else for a pause."""
        request = wire.Step(
            text=text, until=until, quiet_ms=milliseconds(quiet), timeout_ms=milliseconds(timeout), **reading
        )
        return await self._session.post("exec/step", request, wire.Answer)

    async def wait(
        self, id: str | None = None, *, timeout: float | None = None, **reading: Unpack[Reading]
    ) -> wire.Answer:
        """Waits for a run, by default the latest, or for the Shell's own program."""
        request = wire.Wait(id=id, timeout_ms=milliseconds(timeout), **reading)
        return await self._session.endpoint.post("exec/wait", request, wire.Answer)

    async def cancel(self, **reading: Unpack[Reading]) -> wire.Answer:
        """Interrupts the foreground job. The shell keeps its state."""
        return await self._session.endpoint.post("exec/cancel", wire.Cancel(**reading), wire.Answer)

    async def stop(self, *, grace: float | None = None, **reading: Unpack[Reading]) -> wire.Answer:
        """Ends all of the session's processes. The Shell's restart policy then applies."""
        request = wire.Stop(grace_ms=milliseconds(grace), **reading)
        return await self._session.endpoint.post("exec/stop", request, wire.Answer)

    async def resize(self, cols: int, rows: int) -> wire.Answer:
        return await self._session.post("exec/resize", wire.Resize(cols=cols, rows=rows), wire.Answer)

    async def screen(self) -> wire.Screen:
        return await self._session.endpoint.get("log/screen", wire.Screen)

    async def log(
        self, *, offset: int | None = None, session_id: str | None = None, raw: bool = False
    ) -> Log:
        """The output so far, as plain text or with `raw` as the terminal's own bytes."""
        query: Query = {"offset": offset, "sessionId": session_id, "raw": raw}
        response = await self._session.endpoint.send(Request("GET", "log", query))

        headers = response.headers
        is_behind = headers.get("x-ptyard-archived") == "behind"
        return Log(
            content=response.content,
            session_id=headers["x-ptyard-session"],
            offset=int(headers["x-ptyard-offset"]),
            incomplete=is_behind or headers.get("x-ptyard-incomplete") == "true",
        )

    async def follow(self, *, offset: int | None = None, session_id: str | None = None) -> AsyncIterator[str]:
        """The output as plain text, as it comes, until the session ends."""
        query: Query = {"offset": offset, "sessionId": session_id, "follow": True}
        async with self._session.endpoint.stream(Request("GET", "log", query)) as response:
            async for text in body.text(response):
                yield text

    async def ticket(self, *, read_only: bool = False) -> wire.Ticket:
        """Lets a browser attach at the gateway endpoint, or only watch."""
        if read_only:
            return await self._session.endpoint.get("log/ticket", wire.Ticket)
        return await self._session.get("attach/ticket", wire.Ticket)

    async def delete(self) -> None:
        await self._session.delete()
