"""A Shell or an AgentSession of a workspace, which may not exist yet."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ptyard._async.endpoint import AsyncEndpoint
from ptyard._async.resources import AsyncResources
from ptyard._codec import M
from ptyard._model import Model
from ptyard.errors import AlreadyExistsError, NotFoundError


class AsyncSession:
    def __init__(
        self,
        resources: AsyncResources,
        workspace: AsyncEndpoint,
        plural: str,
        name: str | None,
        spec: Mapping[str, Any] | None,
    ) -> None:
        """With no `spec`, it is never created on demand."""
        self._resources = resources
        self._workspace = workspace
        self._spec = spec
        full_name = workspace.name if name is None else f"{workspace.name}.{name}"
        self.endpoint = replace(workspace, plural=plural, name=full_name, uid=None)

    async def post(self, route: str, body: Model, answer: type[M], *, has_id: bool = False) -> M:
        """Creates the object if the call finds none. The usual case costs no other request."""
        try:
            return await self._post(route, body, answer, has_id)
        except NotFoundError as error:
            await self._create_missing(error)
        return await self._post(route, body, answer, has_id)

    async def get(self, route: str, answer: type[M]) -> M:
        """The same for a GET."""
        try:
            return await self.endpoint.get(route, answer)
        except NotFoundError as error:
            await self._create_missing(error)
        return await self.endpoint.get(route, answer)

    async def create(self, spec: Mapping[str, Any]) -> None:
        # A session whose workspace is missing would wait for it for ever.
        await self._resources.get("workspaces", self._workspace.name, self._workspace.uid)

        metadata = {"name": self.endpoint.name}
        full_spec = {"workspace": self._workspace.name, **spec}
        created = await self._resources.create(self.endpoint.plural, metadata, full_spec)
        self.endpoint = replace(self.endpoint, uid=created["metadata"]["uid"])

    async def delete(self) -> None:
        await self._resources.delete(self.endpoint.plural, self.endpoint.name, self.endpoint.uid)

    async def _post(self, route: str, body: Model, answer: type[M], has_id: bool) -> M:
        if has_id:
            return await self.endpoint.post_with_retries(route, body, answer)
        return await self.endpoint.post(route, body, answer)

    async def _create_missing(self, error: NotFoundError) -> None:
        if self._spec is None or error.reason != "NotFound":
            raise error
        try:
            await self.create(self._spec)
        except AlreadyExistsError:
            self.endpoint = replace(self.endpoint, uid=None)
