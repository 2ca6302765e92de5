"""The session routes of one object."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from urllib.parse import quote

import httpx

from ptyard._async import runtime
from ptyard._async.transport import AsyncTransport, Request
from ptyard._codec import M, Query, parse
from ptyard._model import Model
from ptyard._network import RETRY_SECONDS
from ptyard.errors import TransportError, UnavailableError

SESSION_API = "/apis/connect.ptyard.dev/v1alpha1"


@dataclass(frozen=True)
class AsyncEndpoint:
    """A request's path is relative to the object, as `exec/run` is."""

    transport: AsyncTransport
    namespace: str
    plural: str
    name: str
    uid: str | None
    """Keeps calls from reaching another object of the same name."""
    on_behalf_of: str | None

    async def send(self, request: Request) -> httpx.Response:
        return await self.transport.send(self._address(request))

    def stream(self, request: Request) -> AbstractAsyncContextManager[httpx.Response]:
        return self.transport.stream(self._address(request))

    def websocket(self, route: str) -> AbstractAsyncContextManager[runtime.WebSocket]:
        return self.transport.websocket(self._address(Request("GET", route)))

    async def get(self, route: str, answer: type[M], query: Query | None = None) -> M:
        response = await self.send(Request("GET", route, query or {}))
        return parse(answer, response.content)

    async def post(self, route: str, body: Model, answer: type[M], max_silence: float | None = None) -> M:
        headers = {"Content-Type": "application/json"}
        request = Request("POST", route, headers=headers, content=body.to_json(), max_silence=max_silence)
        response = await self.send(request)
        return parse(answer, response.content)

    async def post_with_retries(self, route: str, body: Model, answer: type[M]) -> M:
        """Only for a body with an id, by which the server joins a repeated call to the first."""
        for pause in RETRY_SECONDS:
            try:
                return await self.post(route, body, answer)
            except (TransportError, UnavailableError):
                await runtime.sleep(pause)
        return await self.post(route, body, answer)

    def _address(self, request: Request) -> Request:
        segments = [self.namespace, self.plural, self.name]
        prefix = "/".join(quote(segment, safe="") for segment in segments)

        headers = dict(request.headers)
        if self.on_behalf_of is not None:
            headers["X-Ptyard-On-Behalf-Of"] = quote(self.on_behalf_of, safe="@")

        path = f"{SESSION_API}/namespaces/{prefix}/{request.path}"
        return replace(request, path=path, query={**request.query, "uid": self.uid}, headers=headers)
