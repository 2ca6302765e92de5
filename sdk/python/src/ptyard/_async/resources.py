"""ptyard's Kubernetes objects in one namespace."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ptyard._async.transport import AsyncTransport, Request
from ptyard._codec import Query
from ptyard.errors import ConfigError, ConflictError, NotFoundError, ProtocolError

API_VERSION = "ptyard.dev/v1alpha1"
KINDS = {"workspaces": "Workspace", "shells": "Shell", "agentsessions": "AgentSession"}

Resource = dict[str, Any]


@dataclass(frozen=True)
class AsyncResources:
    transport: AsyncTransport | None
    """None for a client that has only the gateway endpoint."""
    namespace: str

    async def create(self, plural: str, metadata: Mapping[str, Any], spec: Mapping[str, Any]) -> Resource:
        resource = {"apiVersion": API_VERSION, "kind": KINDS[plural], "metadata": metadata, "spec": spec}
        return await self._call("POST", plural, body=resource)

    async def get(self, plural: str, name: str, uid: str | None = None) -> Resource:
        resource = await self._call("GET", plural, name)
        if uid is not None and resource["metadata"]["uid"] != uid:
            raise NotFoundError(
                404, "NotFound", f"{plural} {name!r} has been replaced by another of its name"
            )
        return resource

    async def select(self, plural: str, labels: Mapping[str, str]) -> list[Resource]:
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        answer = await self._call("GET", plural, query={"labelSelector": selector})
        return list(answer["items"])

    async def patch(self, plural: str, name: str, uid: str | None, changes: Resource) -> Resource:
        if uid is not None:
            # A UID cannot be changed, so this fails for another object of the same name.
            changes = {**changes, "metadata": {**changes.get("metadata", {}), "uid": uid}}
        return await self._call("PATCH", plural, name, body=changes)

    async def delete(self, plural: str, name: str, uid: str | None, max_silence: float | None = None) -> None:
        """Succeeds if the object is gone already, or if its name is now another's."""
        options = {"preconditions": {"uid": uid}}
        try:
            await self._call("DELETE", plural, name, body=options, max_silence=max_silence)
        except (NotFoundError, ConflictError):
            return

    async def _call(
        self,
        method: str,
        plural: str,
        name: str | None = None,
        *,
        query: Query | None = None,
        body: Resource | None = None,
        max_silence: float | None = None,
    ) -> Resource:
        if self.transport is None:
            raise ConfigError(
                f"the gateway endpoint cannot create, read or change {plural}: that needs a kubeconfig "
                "or a pod's service account. `client.workspace(name)` reaches a workspace that exists."
            )
        # With no name, the call would be for the whole collection.
        if name in ("", ".", ".."):
            raise ValueError(f"{name!r} is not a name")

        path = f"/apis/{API_VERSION}/namespaces/{quote(self.namespace, safe='')}/{plural}"
        if name is not None:
            path += "/" + quote(name, safe="")
        headers = {
            "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"
        }
        content = None if body is None else json.dumps(body)

        response = await self.transport.send(
            Request(method, path, query or {}, headers, content, max_silence)
        )
        try:
            return dict(response.json())
        except ValueError as error:
            raise ProtocolError(f"cannot read the API server's answer: {error}") from error


def env_list(env: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in env.items()]
