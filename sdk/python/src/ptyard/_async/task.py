"""One AgentTask: its verdict, its records, and cancelling or retrying it."""

import math
import time
from contextlib import aclosing
from datetime import datetime, timezone
from typing import Any

from ptyard import wire
from ptyard._async import runtime
from ptyard._async.endpoint import AsyncEndpoint
from ptyard._async.resources import AsyncResources, Resource
from ptyard._async.transport import Request
from ptyard._network import RETRY_SECONDS
from ptyard._results import Diff, diff_result
from ptyard.errors import StalledError, TransportError, UnavailableError

RESTARTED_AT = "ptyard.dev/restartedAt"
FRESH = "ptyard.dev/fresh"

_VERDICTS = ("Succeeded", "Failed", "Cancelled")
_LONGEST_WATCH_SECONDS = 300


class AsyncTask:
    """Its properties describe the object as it was last read. `wait` and `refresh` read it again."""

    def __init__(
        self, resources: AsyncResources, endpoint: AsyncEndpoint, resource: Resource | None = None
    ) -> None:
        self._resources = resources
        self._endpoint = endpoint
        self.resource = resource or {}
        """The Kubernetes object as it was last read, if it was."""

    @property
    def name(self) -> str:
        """Also that of its workspace, whose default conversation is the task's."""
        return self._endpoint.name

    @property
    def uid(self) -> str | None:
        return self._endpoint.uid

    @property
    def status(self) -> dict[str, Any]:
        """As in YAML. It is empty while a retry has not begun, since it would be the earlier run's."""
        status: dict[str, Any] = self.resource.get("status", {})
        requested = self.resource.get("metadata", {}).get("annotations", {}).get(RESTARTED_AT)
        return {} if requested and requested != status.get("restartedAt") else status

    @property
    def phase(self) -> str:
        return str(self.status.get("phase", "Queued"))

    @property
    def reason(self) -> str | None:
        """Why it is in its phase, such as `Verified` or `VerifyFailed`."""
        reason: str | None = self.status.get("reason")
        return reason

    @property
    def is_finished(self) -> bool:
        return self.phase in _VERDICTS

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._endpoint.namespace}/{self.name}>"

    async def refresh(self) -> Resource:
        self.resource = await self._resources.get("agenttasks", self.name, self.uid)
        return self.resource

    async def wait(self, *, timeout: float | None = None) -> str:
        """Waits for the verdict, and gives the phase: `Succeeded`, `Failed` or `Cancelled`.

        If `timeout` is up first, the phase is another. Raises `StalledError` if someone has to act.
        """
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        pauses = list(RETRY_SECONDS)

        while True:
            try:
                await self._watch(deadline)
                pauses = list(RETRY_SECONDS)
            except (TransportError, UnavailableError):
                if not pauses:
                    raise
                await runtime.sleep(pauses.pop(0))
                continue

            if self.is_finished or time.monotonic() >= deadline:
                return self.phase

    async def cancel(self) -> None:
        """It does not wait. A task whose push has been granted goes on to its own verdict."""
        await self._patch({"spec": {"cancel": True}})

    async def retry(self, prompt: str | None = None, *, fresh: bool = False) -> None:
        """Runs it again, with a new prompt if one is given. With `fresh` it gets a new workspace."""
        now = datetime.now(timezone.utc).isoformat()
        spec: Resource = {"cancel": None}
        if prompt is not None:
            spec["prompt"] = prompt

        annotations = {RESTARTED_AT: now, FRESH: now if fresh else None}
        await self._patch({"metadata": {"annotations": annotations}, "spec": spec})

    async def delete(self) -> None:
        """Its workspace and its records go with it. It succeeds if the task is gone already."""
        await self._resources.delete("agenttasks", self.name, self.uid)

    async def summary(self) -> wire.Summary:
        """Its attempts, each with the agent's last message. Like the next two, it needs no pod."""
        return await self._endpoint.get("log/summary", wire.Summary)

    async def verify_log(self) -> str:
        response = await self._endpoint.send(Request("GET", "log/verify"))
        return response.content.decode(errors="replace")

    async def diff(self) -> Diff:
        """It also needs the right to read the workspace's files."""
        return diff_result(await self._endpoint.send(Request("GET", "log/diff")))

    async def _patch(self, changes: Resource) -> None:
        self.resource = await self._resources.patch("agenttasks", self.name, self.uid, changes)

    async def _watch(self, deadline: float) -> None:
        """Follows the object until it has a verdict, or the watch ends."""
        seconds = math.ceil(min(deadline - time.monotonic(), _LONGEST_WATCH_SECONDS))

        async with aclosing(self._resources.watch("agenttasks", self.name, self.uid, seconds)) as versions:
            async for resource in versions:
                self.resource = resource
                if self.is_finished:
                    return
                self._raise_if_stalled()

    def _raise_if_stalled(self) -> None:
        if self.status.get("observedGeneration") != self.resource["metadata"].get("generation"):
            return
        for condition in self.status.get("conditions", []):
            if condition["type"] == "Stalled" and condition["status"] == "True":
                raise StalledError(409, "Stalled", f"task {self.name!r}: {condition['message']}")
