"""Turns a request into a response, with no sockets: checks the key, runs the script, charges the account."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import routes
from accounts import Accounts, key_of
from answer import Answer, CutShortError, usage_of
from dialects import offered_tools, translate
from script import Fail, reply
from wire import MODEL, RETRY_AFTER_SECONDS, Api

ACCOUNT_PATH = re.compile(r"/accounts/([^/]+)(/.*)")
# What reading a body of the wrong shape raises.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    # The names are in lower case.
    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True)
class Response:
    """It is a stream unless it has a Content-Length. Reading the body may raise CutShortError."""

    status: int
    headers: dict[str, str]
    body: Iterable[bytes]


def respond(request: Request, accounts: Accounts) -> Response:
    path, _, query = request.target.partition("?")
    account = None
    if found := ACCOUNT_PATH.fullmatch(path):
        account = found[1]
        path = found[2]
    if account and request.method == "GET" and path == "/usage":
        return document(200, accounts.usage(account))

    route = routes.find(request.method, path, query, request.headers, in_account=account is not None)
    if isinstance(route, routes.Unknown):
        return refusal(route.api, Fail(404, f"the scripted model does not serve {request.method} {path}"))
    keys = keys_in(request, route.api)
    if account and (failure := check_keys(keys, account)):
        return refusal(route.api, failure)
    if isinstance(route, routes.ModelList):
        return document(200, route.document)

    try:
        body = json.loads(request.body)
        tools = offered_tools(body)
        steps = translate(reply(route.format.messages(body), " ".join(keys), tools), tools)
    except MALFORMED as error:
        return refusal(route.api, Fail(400, f"not a request for {path}: {error!r}"))
    if isinstance(route, routes.TokenCount):
        return document(200, route.document)
    if isinstance(steps[0], Fail):
        return refusal(route.api, steps[0])

    usage = usage_of(steps)
    if not route.format.reports_cache_writes:
        usage = replace(usage, cache_write=0)
    # Before the answer, so that whoever has read one finds it counted. One that is cut short costs as much.
    if account:
        accounts.charge(account, usage)

    answer = Answer(route.model or body.get("model", MODEL), steps, usage)
    streams = body.get("stream") is True if route.streams is None else route.streams
    if streams:
        chunks = (text.encode() for text in route.format.stream(body, answer))
        return Response(200, {"Content-Type": route.format.stream_type}, chunks)
    response = document(200, route.format.whole(answer))
    if answer.is_cut:
        return replace(response, body=cut_before_usage(b"".join(response.body)))
    return response


def keys_in(request: Request, api: Api) -> list[str]:
    keys = []
    for name in api.key_headers:
        value = request.headers.get(name, "")
        prefix = "Bearer " if name == "authorization" else ""
        if value and value.startswith(prefix):
            keys.append(value.removeprefix(prefix))
    return keys


def check_keys(keys: list[str], account: str) -> Fail | None:
    """Every key must be right, so that a proxy which passes on its client's key beside its own is noticed."""
    if not keys:
        return Fail(401, "the request has no key in this API's header")
    for key in keys:
        if key != key_of(account):
            return Fail(401, f"the key {key} is not valid")
    return None


def document(status: int, content: object) -> Response:
    body = json.dumps(content).encode()
    return Response(status, {"Content-Type": "application/json", "Content-Length": str(len(body))}, [body])


def refusal(api: Api, failure: Fail) -> Response:
    response = document(failure.status, api.error(failure))
    if failure.status != 429:
        return response
    limits = {"retry-after": str(RETRY_AFTER_SECONDS)} | api.rate_limit_headers
    return replace(response, headers=response.headers | limits)


def cut_before_usage(body: bytes) -> Iterator[bytes]:
    # Every format puts its usage after the text, under a name that starts alike.
    yield body[: body.rindex(b'"usage')]
    raise CutShortError
