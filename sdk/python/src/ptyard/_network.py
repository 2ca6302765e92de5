"""Settings of connections, and the meaning of the network libraries' errors."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from websockets.exceptions import InvalidStatus, WebSocketException

from ptyard import errors
from ptyard._credentials import Credentials, Identity

CONNECT_SECONDS = 10
# How long undoing something may hold up an interrupt.
CLEANUP_SECONDS = 10
# The pause before each repeat of a call that has an id.
RETRY_SECONDS = (0.05, 0.5, 2, 5)

# Idle connections are dropped before the servers would drop them, which could break a call.
LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=100, keepalive_expiry=60)

# A call may be silent for hours, so it is TCP's keepalive that notices a dead peer.
_TCP_OPTIONS = {"TCP_NODELAY": 1, "TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 4}
SOCKET_OPTIONS: list[tuple[int, int, int]] = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), value)
    for name, value in _TCP_OPTIONS.items()
    if hasattr(socket, name)
]

# The gateway holds the handshake while a workspace starts, for up to two minutes.
_HANDSHAKE_SECONDS = 180


def websocket_options(credentials: Credentials, identity: Identity) -> dict[str, Any]:
    options: dict[str, Any] = {
        "proxy": credentials.proxy,
        "compression": None,
        "open_timeout": _HANDSHAKE_SECONDS,
        # A pong waits behind output that the caller has not read, and would time out.
        "ping_interval": None,
    }
    if credentials.url.startswith("https:"):
        options["ssl"] = identity.tls
        if credentials.server_name:
            options["server_hostname"] = credentials.server_name
    return options


@contextmanager
def http_errors(url: str) -> Iterator[None]:
    try:
        yield
    except httpx.RequestError as error:
        raise _connection_error(url, error) from error


@contextmanager
def handshake_errors(url: str) -> Iterator[None]:
    try:
        yield
    except InvalidStatus as error:
        raise errors.from_response(error.response.status_code, bytes(error.response.body)) from None
    except (WebSocketException, OSError, EOFError) as error:
        raise _connection_error(url, error) from error


def _connection_error(url: str, error: Exception) -> errors.PtyardError:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return errors.ConfigError(f"the certificate of {url} is not trusted: {cause}")
        cause = cause.__cause__ or cause.__context__
    return errors.TransportError(f"the connection to {url} failed: {str(error) or type(error).__name__}")
