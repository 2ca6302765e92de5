"""One workspace, and the way to all that runs in it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime, timezone
from typing import Any, Literal, overload

from ptyard import wire
from ptyard._async import commands, runtime
from ptyard._async.conversation import AsyncConversation
from ptyard._async.endpoint import AsyncEndpoint
from ptyard._async.files import AsyncFiles
from ptyard._async.process import DEFAULT_MAX_BYTES, AsyncProcess
from ptyard._async.resources import AsyncResources, Resource
from ptyard._async.session import AsyncSession
from ptyard._async.shell import AsyncShell
from ptyard._codec import milliseconds
from ptyard._network import CLEANUP_SECONDS
from ptyard._results import ExecResult
from ptyard.errors import ExpiredError

DEFAULT_TIMEOUT = 120


class AsyncWorkspace:
    """As a context manager it deletes a workspace that came from `create`, and leaves any other alone."""

    def __init__(
        self,
        resources: AsyncResources,
        endpoint: AsyncEndpoint,
        resource: Resource | None = None,
        *,
        is_owned: bool = False,
    ) -> None:
        self._resources = resources
        self._endpoint = endpoint
        self._is_owned = is_owned
        self.resource = resource or {}
        """The Kubernetes object as it was last read, if it was. See `refresh`."""
        self.files = AsyncFiles(endpoint)

    @property
    def name(self) -> str:
        return self._endpoint.name

    @property
    def namespace(self) -> str:
        return self._endpoint.namespace

    @property
    def uid(self) -> str | None:
        return self._endpoint.uid

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.namespace}/{self.name}>"

    async def __aenter__(self) -> "AsyncWorkspace":
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self._is_owned:
            await self._discard()

    @overload
    async def exec(
        self,
        command: str | Sequence[str],
        *,
        stdin: runtime.Source | None = ...,
        cwd: str | None = ...,
        env: Mapping[str, str] | None = ...,
        timeout: float | None = ...,
        text: Literal[True] = ...,
        max_bytes: int = ...,
        id: str | None = ...,
    ) -> ExecResult[str]: ...

    @overload
    async def exec(
        self,
        command: str | Sequence[str],
        *,
        stdin: runtime.Source | None = ...,
        cwd: str | None = ...,
        env: Mapping[str, str] | None = ...,
        timeout: float | None = ...,
        text: Literal[False],
        max_bytes: int = ...,
        id: str | None = ...,
    ) -> ExecResult[bytes]: ...

    async def exec(
        self,
        command: str | Sequence[str],
        *,
        stdin: runtime.Source | None = None,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        text: bool = True,
        max_bytes: int = DEFAULT_MAX_BYTES,
        id: str | None = None,
    ) -> ExecResult[Any]:
        """Runs a program with its arguments, or one string in the user's shell, with pipes and no terminal.

        Any exit code is a result. A timeout, a cancel or a lost pod raises a `CommandError`. `timeout` is in
        seconds, and None allows a day. Interrupting the call cancels the command.

        The command runs once, even if the connection breaks. Input that is a file, an iterable or over
        3.7 MiB goes through a stream, which raises `CommandLostError` if it breaks.
        """
        start = commands.start_frame(command, cwd, env, timeout)
        source = b"" if stdin is None else stdin
        return await commands.run(self._endpoint, start, source, text=text, max_bytes=max_bytes, id=id)

    def exec_stream(
        self,
        command: str | Sequence[str],
        *,
        stdin: runtime.Source | None = None,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> AbstractAsyncContextManager[AsyncProcess]:
        """Starts a command whose pipes flow as it runs. Leaving the block cancels it, if it still runs.

        `stdin` is sent while you read the output, with flat memory, and then closed. Without it, stdin
        stays open for `write`, which is the way for input that depends on the output.
        """
        return commands.stream(self._endpoint, commands.start_frame(command, cwd, env, timeout), stdin)

    async def cancel_exec(self, id: str) -> None:
        """Ends the command that `exec` started with this id, and all that it started."""
        await commands.cancel(self._endpoint, id)

    def shell(self, name: str | None = None) -> AsyncShell:
        """The default terminal, or a named one, which is created when it is first typed in."""
        # The operator makes the default one.
        spec: Resource | None = None if name is None else {}
        return AsyncShell(AsyncSession(self._resources, self._endpoint, "shells", name, spec))

    def conversation(self, name: str | None = None, *, cwd: str | None = None) -> AsyncConversation:
        """The default conversation or a named one. Its first prompt creates it, in `cwd`."""
        spec = {} if cwd is None else {"workingDir": cwd}
        return AsyncConversation(AsyncSession(self._resources, self._endpoint, "agentsessions", name, spec))

    async def wait_ready(self, *, timeout: float | None = None) -> wire.Readiness:
        """Waits until it is as its spec asks: running and set up, or else asleep, suspended or expired.

        Raises `StalledError` if someone has to act, and `ServerTimeoutError` after `timeout` (2 minutes).
        """
        return await self._endpoint.get("log/ready", wire.Readiness, {"timeoutMs": milliseconds(timeout)})

    async def refresh(self) -> Resource:
        """Reads the Kubernetes object again, with its `status`."""
        self.resource = await self._resources.get("workspaces", self.name, self.uid)
        return self.resource

    async def suspend(self, *, wait: bool = True, timeout: float | None = None) -> None:
        """Removes the pod, which ends its processes. The volume stays."""
        await self._patch({"spec": {"suspend": True}})
        if wait:
            await self.wait_ready(timeout=timeout)

    async def resume(self, *, wait: bool = True, timeout: float | None = None) -> None:
        """Brings back a workspace that is suspended or asleep."""
        annotations = {"ptyard.dev/wakeAt": datetime.now(timezone.utc).isoformat()}
        await self._patch({"metadata": {"annotations": annotations}, "spec": {"suspend": False}})
        if wait:
            readiness = await self.wait_ready(timeout=timeout)
            if readiness.phase == "Expired":
                raise ExpiredError(410, "Expired", readiness.message)

    async def delete(self) -> None:
        """It does not wait for the pod to go, and succeeds if the workspace is gone already."""
        await self._resources.delete("workspaces", self.name, self.uid)

    async def _patch(self, changes: Resource) -> None:
        self.resource = await self._resources.patch("workspaces", self.name, self.uid, changes)

    async def _discard(self) -> None:
        """Deletes it also for a caller who has been interrupted."""
        with runtime.cleanup():
            await self._resources.delete("workspaces", self.name, self.uid, CLEANUP_SECONDS)
