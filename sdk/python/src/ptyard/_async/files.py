"""A workspace's files."""

import builtins
from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter

from ptyard import wire
from ptyard._async import body, runtime
from ptyard._async.chunks import CHUNK_BYTES, chunks
from ptyard._async.endpoint import AsyncEndpoint
from ptyard._async.transport import Request
from ptyard._codec import M, Query, comma_list, parse, parse_union
from ptyard._paths import Location, RemotePath, locate, locate_in_fs
from ptyard.errors import TransportError

Globs = str | Sequence[str] | None

_EVENT: TypeAdapter[wire.FileEvent] = TypeAdapter(wire.FileEvent)


class AsyncFiles:
    """A path is relative to /workspace, or starts with `~/`, or is absolute.

    Paths outside /workspace need the right to run commands. `if_match` takes an entry's `etag`, and raises
    `PreconditionFailedError` if the file has changed since.
    """

    def __init__(self, endpoint: AsyncEndpoint, locator: Callable[[RemotePath], Location] = locate) -> None:
        self._endpoint = endpoint
        self._locate = locator

    def unconfined(self) -> "AsyncFiles":
        """The same files, but symbolic links may lead out of /workspace and `~`, as they do for a command."""
        return AsyncFiles(self._endpoint, locate_in_fs)

    async def read(self, path: RemotePath) -> bytes:
        response = await self._endpoint.send(self._request("GET", path, {"op": "read"}))
        return response.content

    async def read_text(self, path: RemotePath, encoding: str = "utf-8") -> str:
        content = await self.read(path)
        return content.decode(encoding)

    @asynccontextmanager
    async def read_stream(self, path: RemotePath) -> AsyncIterator[AsyncIterator[bytes]]:
        """Gives the file in pieces."""
        async with self._endpoint.stream(self._request("GET", path, {"op": "read"})) as response:
            yield body.pieces(response)

    async def write(
        self,
        path: RemotePath,
        data: runtime.Source,
        *,
        mode: int | None = None,
        in_place: bool = False,
        overwrite: bool = True,
        if_match: str | None = None,
    ) -> wire.FileEntry:
        """Replaces the file atomically, or with `in_place` writes into it. Makes missing directories.

        `data` is text, bytes, a file or an iterable of bytes. The last two are streamed.
        """
        if str(path).endswith("/"):
            raise ValueError(f"{str(path)!r} names a directory, and not a file")

        headers = _preconditions(if_match)
        if not overwrite:
            headers["If-None-Match"] = "*"
        request = self._request("PUT", path, {"mode": _octal(mode), "inPlace": in_place}, headers)
        return await self._call(replace(request, content=_content(data)), wire.FileEntry)

    async def stat(self, path: RemotePath) -> wire.FileEntry:
        """A last symbolic link is not followed."""
        return await self._call(self._request("GET", path, {"op": "stat"}), wire.FileEntry)

    async def list(self, path: RemotePath = ".") -> builtins.list[wire.FileEntry]:
        """A directory's entries, sorted by name."""
        entries = []
        async for page in self._pages(path, {}):
            entries += page.entries
        return entries

    async def walk(
        self,
        path: RemotePath = ".",
        *,
        exclude: Globs = None,
        on_skipped: Callable[[wire.Skipped], object] | None = None,
    ) -> AsyncIterator[wire.FileEntry]:
        """Everything below a directory, named relative to it. `on_skipped` hears what could not be read."""
        async for page in self._pages(path, {"recursive": True, "exclude": comma_list(exclude)}):
            if on_skipped is not None:
                for skipped in page.skipped:
                    on_skipped(skipped)
            for entry in page.entries:
                yield entry

    async def search(
        self,
        path: RemotePath = ".",
        *,
        name: str | None = None,
        text: str | None = None,
        pattern: str | None = None,
        ignore_case: bool = False,
        limit: int | None = None,
        exclude: Globs = None,
    ) -> wire.SearchResult:
        """Finds names by the glob `name`, and lines by `text` or by the regular expression `pattern`."""
        query: Query = {
            "op": "search",
            "name": name,
            "text": text,
            "pattern": pattern,
            "ignoreCase": ignore_case,
            "limit": limit,
            "exclude": comma_list(exclude),
        }
        return await self._call(self._request("GET", path, query), wire.SearchResult)

    @asynccontextmanager
    async def watch(
        self, path: RemotePath = ".", *, recursive: bool = False, exclude: Globs = None
    ) -> AsyncIterator[AsyncIterator[wire.FileEvent]]:
        """Gives every change from the moment that the block is entered. After `missed`, list again."""
        query: Query = {"op": "watch", "recursive": recursive, "exclude": comma_list(exclude)}
        async with self._endpoint.stream(self._request("GET", path, query)) as response:
            events = _file_events(response)
            # The first is always `ready`.
            await anext(events)
            yield events

    @asynccontextmanager
    async def read_archive(
        self, path: RemotePath = ".", *, exclude: Globs = None, partial: bool = False
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """Gives a tar archive in pieces. With `partial`, what cannot be read is left out."""
        query: Query = {"op": "archive", "exclude": comma_list(exclude), "partial": partial}
        async with self._endpoint.stream(self._request("GET", path, query)) as response:
            yield body.pieces(response)

    async def write_archive(self, path: RemotePath, tar: runtime.Source) -> wire.Unpacked:
        """Unpacks an uncompressed tar archive into a directory, which is made if need be."""
        request = self._request("PUT", path, {"op": "archive"})
        return await self._call(replace(request, content=_content(tar)), wire.Unpacked)

    async def mkdir(self, path: RemotePath, *, mode: int | None = None) -> wire.FileEntry:
        """Makes its parents too."""
        request = self._request("POST", path, {"op": "mkdir", "mode": _octal(mode)})
        return await self._call(request, wire.FileEntry)

    async def move(
        self, source: RemotePath, destination: RemotePath, *, overwrite: bool = False
    ) -> wire.FileEntry:
        """Renames, so both have to be on one mount."""
        origin = self._locate(source)
        target = self._locate(destination)
        if origin.root != target.root:
            return await self.unconfined().move(source, destination, overwrite=overwrite)

        request = self._request("POST", source, {"op": "move", "to": target.path, "overwrite": overwrite})
        return await self._call(request, wire.FileEntry)

    async def symlink(self, path: RemotePath, target: str, *, overwrite: bool = False) -> wire.FileEntry:
        """Makes `path` a link to `target`, which is stored as it is."""
        request = self._request("POST", path, {"op": "symlink", "to": target, "overwrite": overwrite})
        return await self._call(request, wire.FileEntry)

    async def delete(self, path: RemotePath, *, recursive: bool = False, if_match: str | None = None) -> None:
        request = self._request("DELETE", path, {"recursive": recursive}, _preconditions(if_match))
        await self._endpoint.send(request)

    async def ticket(self, path: RemotePath, *, methods: str | Sequence[str] = "GET") -> wire.Ticket:
        """Lets a browser call this one path at the gateway endpoint, with GET, PUT or DELETE."""
        location = self._locate(path)
        query = {"root": _root(location), "path": location.path or ".", "methods": comma_list(methods)}
        return await self._endpoint.get("proxy/ticket", wire.Ticket, query)

    def _request(
        self, method: str, path: RemotePath, query: Query, headers: Mapping[str, str] | None = None
    ) -> Request:
        location = self._locate(path)
        route = f"proxy/files/{quote(location.path)}"
        return Request(method, route, {**query, "root": _root(location)}, headers or {})

    async def _call(self, request: Request, answer: type[M]) -> M:
        response = await self._endpoint.send(request)
        return parse(answer, response.content)

    async def _pages(self, path: RemotePath, query: Query) -> AsyncIterator[wire.Listing]:
        after = None
        while True:
            request = self._request("GET", path, {**query, "op": "list", "after": after})
            page = await self._call(request, wire.Listing)
            yield page
            if not page.more or not page.entries:
                return
            after = page.entries[-1].name


async def _file_events(response: httpx.Response) -> AsyncIterator[wire.FileEvent]:
    async for data in body.events(response):
        event = parse_union(_EVENT, data)
        yield event
        if isinstance(event, wire.EndedFileEvent):
            return
    raise TransportError("the watch broke off, so changes may have been missed")


def _content(data: runtime.Source) -> bytes | AsyncIterable[bytes]:
    if isinstance(data, str):
        data = data.encode()
    # The HTTP library would copy a large body several times.
    if isinstance(data, bytes) and len(data) <= CHUNK_BYTES:
        return data
    return chunks(data)


def _root(location: Location) -> str | None:
    """The default is left out, so that pods of an earlier release can serve the call."""
    return None if location.root == "workspace" else location.root


def _octal(mode: int | None) -> str | None:
    if mode is None:
        return None
    if mode not in range(0o1000):
        raise ValueError(f"mode must be permission bits, such as 0o644, and is {mode!r}")
    return f"{mode:04o}"


def _preconditions(if_match: str | None) -> dict[str, str]:
    return {} if if_match is None else {"If-Match": if_match}
