"""Creating and finding the workspaces of a namespace."""

import builtins
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ptyard._async.endpoint import AsyncEndpoint
from ptyard._async.resources import AsyncResources, Resource, env_list
from ptyard._async.transport import AsyncTransport
from ptyard._async.workspace import AsyncWorkspace
from ptyard.errors import AlreadyExistsError, ForbiddenError, PtyardError


@dataclass(frozen=True)
class AsyncWorkspaces:
    _resources: AsyncResources
    _sessions: AsyncTransport
    _on_behalf_of: str | None

    async def create(
        self,
        name: str | None = None,
        *,
        template: str | None = None,
        image: str | None = None,
        env: Mapping[str, str] | None = None,
        labels: Mapping[str, str] | None = None,
        spec: Mapping[str, Any] | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> AsyncWorkspace:
        """Creates a workspace and waits until it is ready. If that fails, it is deleted again.

        `spec` has any other fields of a Workspace, as in YAML. With no `name` it gets a random one, and its
        volume is deleted with it.
        """
        fields = dict(spec or {})
        if template is not None:
            fields["template"] = template
        if image is not None:
            fields["image"] = image
        if env is not None:
            fields["env"] = [*fields.get("env", []), *env_list(env)]

        if name is None:
            resource = await self._create_unnamed(labels or {}, fields)
        else:
            metadata = {"name": name, "labels": dict(labels or {})}
            resource = await self._resources.create("workspaces", metadata, fields)
        workspace = self._from_resource(resource, is_owned=True)

        if wait:
            try:
                await workspace.wait_ready(timeout=timeout)
            except BaseException:
                with suppress(PtyardError):
                    await workspace._discard()
                raise
        return workspace

    async def get(self, name: str) -> AsyncWorkspace:
        return self._from_resource(await self._resources.get("workspaces", name))

    async def list(self, *, labels: Mapping[str, str] | None = None) -> builtins.list[AsyncWorkspace]:
        """Those that have all of `labels`."""
        resources = await self._resources.select("workspaces", labels or {})
        return [self._from_resource(resource) for resource in resources]

    async def delete(self, name: str) -> None:
        await self._by_name(name).delete()

    async def _create_unnamed(self, labels: Mapping[str, str], spec: Resource) -> Resource:
        storage = spec.get("storage") or {}
        # `whenDeleted` asks for a claim, and so would override a template's other form of storage.
        if _makes_claim(storage or await self._template_storage(spec.get("template"))):
            spec = {**spec, "storage": {"whenDeleted": "Delete", **storage}}

        # Unlike with `generateName`, the name is known even if the answer never comes.
        name = f"sdk-{secrets.token_hex(6)}"
        metadata = {"name": name, "labels": dict(labels)}
        try:
            return await self._resources.create("workspaces", metadata, spec)
        except AlreadyExistsError:
            raise
        except BaseException:
            with suppress(PtyardError):
                await self._by_name(name)._discard()
            raise

    async def _template_storage(self, name: str | None) -> Resource:
        """Empty if there is none, or if the caller may not read templates."""
        if name is None:
            return {}
        try:
            template = await self._resources.get("workspacetemplates", name)
        except ForbiddenError:
            return {}
        return dict(template.get("spec", {}).get("workspace", {}).get("storage", {}))

    def _by_name(self, name: str) -> AsyncWorkspace:
        return AsyncWorkspace(self._resources, self._endpoint(name, None))

    def _from_resource(self, resource: Resource, *, is_owned: bool = False) -> AsyncWorkspace:
        endpoint = self._endpoint(resource["metadata"]["name"], resource["metadata"]["uid"])
        return AsyncWorkspace(self._resources, endpoint, resource, is_owned=is_owned)

    def _endpoint(self, name: str, uid: str | None) -> AsyncEndpoint:
        namespace = self._resources.namespace
        return AsyncEndpoint(self._sessions, namespace, "workspaces", name, uid, self._on_behalf_of)


def _makes_claim(storage: Mapping[str, Any]) -> bool:
    return not storage.get("ephemeral") and not storage.get("existingClaim")
