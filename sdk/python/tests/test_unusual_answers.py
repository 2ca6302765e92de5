"""What the cluster cannot be made to send: the answers of a later release, and histories with gaps."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import pytest

import ptyard
from cluster import write_kubeconfig
from ptyard import wire


class Server(ThreadingHTTPServer):
    """Gives its answers in order, whatever is asked. A list is sent as server-sent events."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers: list[tuple[int, dict[str, str], Any]] = []
        self.queries: list[dict[str, list[str]]] = []

    def answer(self, body: Any, code: int = 200, headers: dict[str, str] | None = None) -> None:
        self.answers.append((code, headers or {}, body))


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.queries.append(parse_qs(urlsplit(self.path).query))
        code, headers, body = self.server.answers.pop(0)

        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        if isinstance(body, list):
            self.send_header("Content-Type", "text/event-stream")
            text = "".join(f"data: {json.dumps(event)}\n\n" for event in body)
        else:
            text = json.dumps(body)
        self.end_headers()
        self.wfile.write(text.encode())

    do_POST = do_GET


@pytest.fixture
def server() -> Iterator[Server]:
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
    assert server.answers == []
    assert all(query["fieldValidation"] == ["Strict"] for query in server.queries)


@pytest.fixture
def fake_ws(server: Server, tmp_path: Path) -> Iterator[ptyard.Workspace]:
    config = {
        "current-context": "fake",
        "contexts": [{"name": "fake", "context": {"cluster": "fake"}}],
        "clusters": [{"name": "fake", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
    }
    with ptyard.Client(kubeconfig=write_kubeconfig(tmp_path, config)) as client:
        yield client.workspace("demo")


def entry(seq: int, type: str, **fields: Any) -> dict[str, Any]:
    return {"seq": seq, "atMs": 0, "type": type, **fields}


def turn(status: str, **fields: Any) -> dict[str, Any]:
    return {"id": "mine", "seq": 1, "status": status, **fields}


PROMPT = entry(1, "prompt", turn="mine", by="me", prompt=[])
STARTED = entry(2, "turnStarted", turn="mine")
ENDED = turn("completed", stopReason="end_turn")


def test_unknown_fields_values_and_types(fake_ws: ptyard.Workspace, server: Server) -> None:
    server.answer({**turn("paused"), "mood": "fine"})
    answer = fake_ws.conversation().wait()
    assert (answer.status, answer.model_extra) == ("paused", {"mood": "fine"})

    server.answer({"entries": [entry(1, "checkpoint", tree="abc"), {**STARTED, "new": 1}], "more": False})
    history = list(fake_ws.conversation().history())
    assert [type(event) for event in history] == [wire.UnknownEntry, wire.TurnStartedEntry]


def test_an_unknown_status_is_no_success(fake_ws: ptyard.Workspace, server: Server) -> None:
    server.answer({"status": "evicted", "exitCode": 0, "truncated": False, "runningMs": 1})
    with pytest.raises(ptyard.CommandLostError, match="evicted"):
        fake_ws.exec(["true"])


def test_answers_that_are_not_ptyards(fake_ws: ptyard.Workspace, server: Server) -> None:
    server.answer("no upstream", 502)
    with pytest.raises(ptyard.UnavailableError, match="no upstream"):
        fake_ws.files.stat("file")
    server.answer("please log in")
    with pytest.raises(ptyard.ProtocolError):
        fake_ws.files.stat("file")


def test_a_prompt_is_repeated_after_a_503(fake_ws: ptyard.Workspace, server: Server) -> None:
    server.answer({"reason": "ServiceUnavailable", "message": "stopping"}, 503)
    server.answer(turn("queued"))
    assert fake_ws.conversation().prompt("go").turn.status == "queued"


def test_a_gap_that_took_the_end(fake_ws: ptyard.Workspace, server: Server) -> None:
    server.answer(turn("running"))
    server.answer([PROMPT, STARTED, entry(9, "notice", text="Part of this history is missing")])
    server.answer(ENDED)
    server.answer(
        {"entries": [entry(10, "turnStarted", turn="next"), entry(11, "update", update={})], "more": False}
    )
    server.answer(ENDED)

    stream = fake_ws.conversation().prompt("go")
    assert [event.seq for event in stream] == [1, 2, 9]
    assert stream.turn.stop_reason == "end_turn"


def test_a_gap_that_took_the_start(fake_ws: ptyard.Workspace, server: Server) -> None:
    notice = entry(5, "notice", text="Part of this history is missing")
    end = entry(7, "turnEnded", turn="mine", stopReason="end_turn")
    server.answer(turn("queued"))
    server.answer([PROMPT, entry(2, "update", update={}), notice, entry(6, "update", update={}), end])
    server.answer(turn("running"))
    server.answer(ENDED)

    assert [event.seq for event in fake_ws.conversation().prompt("go")] == [1, 5, 6, 7]


def test_an_archive_that_numbers_differently(fake_ws: ptyard.Workspace, server: Server) -> None:
    archived = {"x-ptyard-archived": "complete"}
    server.answer([PROMPT])
    server.answer([STARTED], headers=archived)
    server.answer({"entries": [entry(1, "notice", text="older")], "more": True}, headers=archived)

    history = fake_ws.conversation().history(follow=True)
    assert next(history).seq == 1
    with pytest.raises(ptyard.ConflictError, match="differ at entry 1"):
        next(history)


def test_a_diff_has_each_notice(server: Server, fake_ws: ptyard.Workspace) -> None:
    server.answer("patch", headers={"Warning": '299 - "one, with a comma"', "warning": '299 - "two"'})

    assert fake_ws.conversation().diff().notices == ["one, with a comma", "two"]
