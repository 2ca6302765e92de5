"""ptyard's Kubernetes objects in one namespace."""

import json
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ptyard._async.body import lines
from ptyard._async.transport import AsyncTransport, Request
from ptyard._codec import Query
from ptyard.errors import ConfigError, ConflictError, NotFoundError, ProtocolError

API_VERSION = "ptyard.dev/v1alpha1"
KINDS = {
    "workspaces": "Workspace",
    "shells": "Shell",
    "agentsessions": "AgentSession",
    "agenttasks": "AgentTask",
}
# How long after its own end a watch that is still silent counts as broken.
_WATCH_GRACE_SECONDS = 30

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
        return _check_uid(plural, resource, uid)

    async def watch(
        self, plural: str, name: str, uid: str | None, seconds: int
    ) -> AsyncGenerator[Resource, None]:
        """The object as it is, and then each change for at most `seconds`. Watch again when it ends."""
        selector = {"fieldSelector": f"metadata.name={name}"}
        listed = await self._call("GET", plural, query=selector)
        if not listed["items"]:
            raise NotFoundError(404, "NotFound", f"{plural} {name!r} not found")
        yield _check_uid(plural, listed["items"][0], uid)
        if seconds <= 0:
            return

        version = listed["metadata"]["resourceVersion"]
        query: Query = {**selector, "watch": True, "resourceVersion": version, "timeoutSeconds": seconds}
        request = Request("GET", self._path(plural), query, max_silence=seconds + _WATCH_GRACE_SECONDS)
        async with self._transport(plural).stream(request) as response:
            async for line in lines(response):
                event = _decode(line)
                # After a deletion or an error, the next list tells what is so.
                if event["type"] != "MODIFIED":
                    return
                yield event["object"]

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
        transport = self._transport(plural)
        # With no name, the call would be for the whole collection.
        if name in ("", ".", ".."):
            raise ValueError(f"{name!r} is not a name")

        path = self._path(plural)
        if name is not None:
            path += "/" + quote(name, safe="")
        headers = {
            "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"
        }
        content = None if body is None else json.dumps(body)

        response = await transport.send(Request(method, path, query or {}, headers, content, max_silence))
        return _decode(response.content)

    def _transport(self, plural: str) -> AsyncTransport:
        if self.transport is None:
            raise ConfigError(
                f"the gateway endpoint cannot create, read or change {plural}: that needs a kubeconfig "
                "or a pod's service account. `client.workspace(name)` reaches a workspace that exists."
            )
        return self.transport

    def _path(self, plural: str) -> str:
        return f"/apis/{API_VERSION}/namespaces/{quote(self.namespace, safe='')}/{plural}"


def _decode(content: bytes) -> Resource:
    try:
        return dict(json.loads(content))
    except ValueError as error:
        raise ProtocolError(f"cannot read the API server's answer: {error}") from error


def _check_uid(plural: str, resource: Resource, uid: str | None) -> Resource:
    if uid is not None and resource["metadata"]["uid"] != uid:
        name = resource["metadata"]["name"]
        raise NotFoundError(404, "NotFound", f"{plural} {name!r} has been replaced by another of its name")
    return resource


def env_list(env: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in env.items()]
