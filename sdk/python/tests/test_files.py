import io
import random
import tarfile
from collections.abc import AsyncIterator

import httpx
import pytest

import ptyard
from cluster import Gateway
from ptyard import wire


@pytest.mark.parametrize("file", ["plain", "a b+c&d=e?#.txt", "100%2F%", "é/名前", "new\nline", "\\;"])
def test_names_arrive_as_they_are(ws: ptyard.Workspace, folder: str, file: str) -> None:
    ws.files.write(f"{folder}/{file}", "é\r\n")
    assert ws.exec(["cat", file], cwd=folder).stdout == "é\r\n"
    assert ws.files.read_text(f"{folder}/{file}") == "é\r\n"


@pytest.mark.parametrize(
    ("path", "absolute"),
    [
        ("./a/../{}", "/workspace/{}"),
        ("/workspace/{}", "/workspace/{}"),
        ("~/{}", "/home/workspace/{}"),
        ("/tmp/{}", "/tmp/{}"),
    ],
)
def test_roots(ws: ptyard.Workspace, name: str, path: str, absolute: str) -> None:
    ws.files.write(path.format(name), name)
    assert ws.exec(["cat", absolute.format(name)]).stdout == name


def test_a_link_leaves_its_root_only_if_unconfined(ws: ptyard.Workspace, folder: str) -> None:
    assert ws.files.symlink(f"{folder}/link", "/etc/passwd").target == "/etc/passwd"
    with pytest.raises(ptyard.ForbiddenError):
        ws.files.read(f"{folder}/link")
    assert "root:" in ws.files.unconfined().read_text(f"{folder}/link")


def test_streaming(ws: ptyard.Workspace, folder: str) -> None:
    data = random.randbytes(3_000_000)
    assert ws.files.write(f"{folder}/big", io.BytesIO(data)).size == len(data)
    with ws.files.read_stream(f"{folder}/big") as pieces:
        assert b"".join(pieces) == data


async def test_streaming_with_asyncio(async_ws: ptyard.AsyncWorkspace, folder: str) -> None:
    async def source() -> AsyncIterator[bytes]:
        yield b"one"
        yield b""
        yield b"two"

    await async_ws.files.write(f"{folder}/file", source())
    async with async_ws.files.read_stream(f"{folder}/file") as pieces:
        assert b"".join([piece async for piece in pieces]) == b"onetwo"


def test_preconditions(ws: ptyard.Workspace, folder: str) -> None:
    path = f"{folder}/file"
    first = ws.files.write(path, "one", overwrite=False)
    ws.files.write(path, "second", if_match=first.etag)

    with pytest.raises(ptyard.PreconditionFailedError):
        ws.files.write(path, "three", overwrite=False)
    with pytest.raises(ptyard.PreconditionFailedError):
        ws.files.delete(path, if_match=first.etag)
    assert ws.files.read(path) == b"second"


def test_mkdir_move_and_delete(ws: ptyard.Workspace, folder: str) -> None:
    ws.files.mkdir(f"{folder}/a/b", mode=0o700)
    ws.files.write(f"{folder}/a/run", "", mode=0o755)
    ws.files.move(f"{folder}/a", f"{folder}/c")
    assert [(entry.name, entry.mode) for entry in ws.files.list(f"{folder}/c")] == [
        ("b", "0700"),
        ("run", "0755"),
    ]
    assert folder in [entry.name for entry in ws.files.list()]

    ws.files.delete(f"{folder}/c", recursive=True)
    with pytest.raises(ptyard.NotFoundError):
        ws.files.stat(f"{folder}/c")


def test_a_move_between_roots(ws: ptyard.Workspace, name: str) -> None:
    ws.files.write(f"~/{name}", "moved")
    ws.files.move(f"~/{name}", f"/home/workspace/{name}.new")
    assert ws.files.read(f"~/{name}.new") == b"moved"


def test_list_and_walk_read_every_page(ws: ptyard.Workspace, folder: str) -> None:
    ws.exec(
        "mkdir many logs && mkdir -m 0 shut && touch logs/x && seq -f many/%05g 10500 | xargs touch",
        cwd=folder,
    )
    files = [f"{number:05}" for number in range(1, 10501)]
    assert [entry.name for entry in ws.files.list(f"{folder}/many")] == files

    skipped: list[wire.Skipped] = []
    walked = [
        entry.name for entry in ws.files.walk(folder, exclude=["logs", "*.o"], on_skipped=skipped.append)
    ]
    assert walked == ["many", *(f"many/{file}" for file in files), "shut"]
    assert [entry.name for entry in skipped] == ["shut"]
    ws.exec("chmod 700 shut && rm -r many", cwd=folder).check()


def test_search(ws: ptyard.Workspace, folder: str) -> None:
    ws.files.write(f"{folder}/src/a.py", "one\nA + b\n")
    ws.files.write(f"{folder}/notes", "a + b\n")

    found = ws.files.search(folder, name="*.py", text="a + B", ignore_case=True)
    assert [(match.name, match.line, match.text) for match in found.matches] == [("src/a.py", 2, "A + b")]
    assert ws.files.search(folder, pattern=r"\+ b$", limit=1).truncated


def test_watch(ws: ptyard.Workspace, folder: str) -> None:
    ws.files.mkdir(f"{folder}/below")
    with ws.files.watch(folder, recursive=True) as events:
        ws.exec(["touch", "below/new"], cwd=folder)
        assert next(events) == wire.CreatedFileEvent(type="created", name="below/new")
        ws.files.delete(folder, recursive=True)
        assert list(events)[-1].type == "ended"


def test_archives(ws: ptyard.Workspace, folder: str) -> None:
    ws.files.write(f"{folder}/from/sub/kept", "abc", mode=0o755)
    ws.files.write(f"{folder}/from/left.log", "")

    with ws.files.read_archive(f"{folder}/from", exclude="*.log") as pieces:
        archive = b"".join(pieces)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        assert [member.name for member in tar if member.isfile()] == ["sub/kept"]

    unpacked = ws.files.write_archive(f"{folder}/to", archive)
    assert (unpacked.files, unpacked.bytes) == (1, 3)
    assert ws.files.stat(f"{folder}/to/sub/kept").mode == "0755"


def test_a_ticket_opens_its_path(ws: ptyard.Workspace, gateway: Gateway, folder: str) -> None:
    ticket = ws.files.ticket(f"{folder}/upload", methods=["GET", "PUT"])
    files = gateway.route(ws.namespace, f"workspaces/{ws.name}/proxy/files/{folder}")
    headers = {"Authorization": f"Bearer ticket.ptyard.dev.{ticket.ticket}"}

    with httpx.Client(verify=gateway.tls(), headers=headers) as browser:
        browser.put(f"{files}/upload", content=b"sent").raise_for_status()
        assert browser.put(f"{files}/other", content=b"sent").status_code in (401, 403)
    assert ws.files.read(f"{folder}/upload") == b"sent"


@pytest.mark.parametrize("path", ["../tmp/climbed", "a/../../tmp/climbed", "~/../climbed", "directory/"])
def test_a_path_that_climbs_out_or_names_no_file_is_refused(ws: ptyard.Workspace, path: str) -> None:
    with pytest.raises(ValueError, match=path):
        ws.files.write(path, "x")
