"""Creating and finding the tasks of a namespace."""

import builtins
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from typing_extensions import Unpack

from ptyard._async.endpoint import AsyncEndpoint
from ptyard._async.resources import AsyncResources, Resource
from ptyard._async.task import AsyncTask
from ptyard._async.transport import AsyncTransport


class TaskOptions(TypedDict, total=False):
    template: str
    verify: str
    """A script that ptyard runs after each attempt."""
    branch: str
    """Where a result that has passed is pushed."""
    labels: Mapping[str, str]
    spec: Mapping[str, Any]
    """Any other fields of an AgentTask, as in YAML."""


@dataclass(frozen=True)
class AsyncTasks:
    _resources: AsyncResources
    _sessions: AsyncTransport
    _on_behalf_of: str | None

    async def create(self, name: str, prompt: str, **options: Unpack[TaskOptions]) -> AsyncTask:
        """Queues a task, and does not wait for it."""
        spec = {**options.get("spec", {}), "prompt": prompt}
        if "template" in options:
            spec["template"] = options["template"]
        if "verify" in options:
            spec["verify"] = options["verify"]
        if "branch" in options:
            spec["deliver"] = {**spec.get("deliver", {}), "branch": options["branch"]}

        metadata = {"name": name, "labels": dict(options.get("labels", {}))}
        return self._from_resource(await self._resources.create("agenttasks", metadata, spec))

    async def run(self, name: str, prompt: str, **options: Unpack[TaskOptions]) -> AsyncTask:
        """Creates a task and waits for its verdict. One that fails raises nothing, so check its `phase`."""
        task = await self.create(name, prompt, **options)
        await task.wait()
        return task

    async def get(self, name: str) -> AsyncTask:
        return self._from_resource(await self._resources.get("agenttasks", name))

    async def list(self, *, labels: Mapping[str, str] | None = None) -> builtins.list[AsyncTask]:
        """Those that have all of `labels`."""
        resources = await self._resources.select("agenttasks", labels or {})
        return [self._from_resource(resource) for resource in resources]

    async def delete(self, name: str) -> None:
        await self._by_name(name).delete()

    def _by_name(self, name: str) -> AsyncTask:
        return AsyncTask(self._resources, self._endpoint(name, None))

    def _from_resource(self, resource: Resource) -> AsyncTask:
        endpoint = self._endpoint(resource["metadata"]["name"], resource["metadata"]["uid"])
        return AsyncTask(self._resources, endpoint, resource)

    def _endpoint(self, name: str, uid: str | None) -> AsyncEndpoint:
        namespace = self._resources.namespace
        return AsyncEndpoint(self._sessions, namespace, "agenttasks", name, uid, self._on_behalf_of)
