"""Connections to one server, with its credentials. It knows no routes, and repeats no call."""

import ssl
from collections.abc import AsyncIterable, AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

import httpx

from ptyard import _network, errors
from ptyard._async import body, runtime
from ptyard._codec import Query, query_values
from ptyard._credentials import Credentials, Identity


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Query = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    content: str | bytes | AsyncIterable[bytes] | None = None
    max_silence: float | None = None


class AsyncTransport:
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        # A connection keeps the certificate that it was opened with, so a new one needs a new pool.
        self._pools: dict[ssl.SSLContext, httpx.AsyncHTTPTransport] = {}

    async def send(self, request: Request) -> httpx.Response:
        async with self.stream(request) as response:
            await body.read(response)
        return response

    @asynccontextmanager
    async def stream(self, request: Request) -> AsyncIterator[httpx.Response]:
        """Gives a successful answer, with its body unread."""
        identity = await self._identity()
        prepared = self._prepare(request, identity)
        with _network.http_errors(self._credentials.url):
            response = await self._pool(identity).handle_async_request(prepared)
        response.request = prepared

        try:
            if not response.is_success:
                raise await self._refusal(response)
            yield response
        finally:
            await response.aclose()

    @asynccontextmanager
    async def websocket(self, request: Request) -> AsyncIterator[runtime.WebSocket]:
        identity = await self._identity()
        url = "ws" + self._url(request).removeprefix("http")
        options = _network.websocket_options(self._credentials, identity)
        options["additional_headers"] = _headers(request, identity)

        async with AsyncExitStack() as stack:
            try:
                with _network.handshake_errors(self._credentials.url):
                    websocket = await stack.enter_async_context(runtime.open_websocket(url, options))
            except errors.UnauthorizedError:
                self._credentials.forget()
                raise
            yield websocket

    async def close(self) -> None:
        while self._pools:
            _, pool = self._pools.popitem()
            await pool.aclose()

    async def _identity(self) -> Identity:
        return self._credentials.cached() or await runtime.run_blocking(self._credentials.load)

    def _pool(self, identity: Identity) -> httpx.AsyncHTTPTransport:
        if identity.tls in self._pools:
            return self._pools[identity.tls]

        pool = httpx.AsyncHTTPTransport(
            verify=identity.tls,
            limits=_network.LIMITS,
            proxy=self._credentials.proxy,
            socket_options=_network.SOCKET_OPTIONS,
        )
        return self._pools.setdefault(identity.tls, pool)

    def _url(self, request: Request) -> str:
        query = query_values({**request.query, "fieldValidation": "Strict"})
        return f"{self._credentials.url}{request.path}?{urlencode(query, quote_via=quote)}"

    def _prepare(self, request: Request, identity: Identity) -> httpx.Request:
        timeout = httpx.Timeout(None, connect=_network.CONNECT_SECONDS, read=request.max_silence)
        extensions = {"timeout": timeout.as_dict(), "sni_hostname": self._credentials.server_name}
        return httpx.Request(
            request.method,
            self._url(request),
            headers=_headers(request, identity),
            content=request.content,
            extensions=extensions,
        )

    async def _refusal(self, response: httpx.Response) -> errors.ApiError:
        if response.status_code == 401:
            self._credentials.forget()
        return errors.from_response(response.status_code, await body.read(response))


def _headers(request: Request, identity: Identity) -> dict[str, str]:
    headers = {"User-Agent": "ptyard-python", **request.headers}
    if identity.authorization is not None:
        headers["Authorization"] = identity.authorization
    return headers
