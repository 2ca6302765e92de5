import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.asyncio.client import connect
from websockets.typing import Subprotocol

import ptyard
from cluster import Gateway, Namespace
from gate import Gate


def test_the_default_shell_keeps_its_state(ws: ptyard.Workspace) -> None:
    ws.shell().run("KEPT=yes")
    answer = ws.shell().run("echo $KEPT $PTYARD_SHELL; false")
    assert (answer.status, answer.exit_code) == ("completed", 1)
    assert answer.output.split() == ["yes", ws.name]


def test_a_named_shell_is_created_on_demand(ws: ptyard.Workspace, namespace: Namespace, name: str) -> None:
    shell = ws.shell(name)
    with pytest.raises(ptyard.NotFoundError):
        shell.screen()

    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: ws.shell(name).resize(100, 30), range(3)))
    assert len({answer.session_id for answer in answers}) == 1
    assert shell.screen().cols == 100

    shell.delete()
    assert not namespace.has("shell", f"{ws.name}.{name}")


def test_no_shell_is_created_without_a_workspace(
    client: ptyard.Client, namespace: Namespace, name: str
) -> None:
    with pytest.raises(ptyard.NotFoundError, match=name):
        client.workspace(name).shell("build").run("true")
    assert not namespace.has("shell", f"{name}.build")


def test_wait_and_cancel(ws: ptyard.Workspace, gate: Gate, name: str) -> None:
    shell = ws.shell(name)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(lambda: shell.run(gate.command, id="held"))
        gate.await_arrival()

        waited = shell.wait("held", timeout=0)
        assert (waited.status, waited.exit_code) == ("running", None)
        with pytest.raises(ptyard.BusyError):
            shell.run("true")
        shell.cancel()
        assert running.result().status == "cancelled"


def test_a_program_with_its_log(ws: ptyard.Workspace, name: str) -> None:
    shell = ws.shell(name)
    shell.start(["sh", "-c", 'while read x; do echo "$WORD $x $PWD"; done'], cwd=".", env={"WORD": "got"})
    assert shell.step("one", until="got one").status == "matched"
    assert "got one /workspace" in shell.screen().text
    log = shell.log()
    assert "got one" in log.text
    assert b"one\r\n" in shell.log(raw=True).content

    shell.send("two\n\x04", wait=0)
    followed = "".join(shell.follow(offset=log.offset, session_id=log.session_id))
    assert "got two" in followed
    assert "got one" not in followed
    ended = shell.wait()
    assert (ended.status, ended.exit_code) == ("exited", 0)


def test_stop(ws: ptyard.Workspace, name: str) -> None:
    shell = ws.shell(name)
    shell.start(["sh", "-c", "echo up; exec sleep 600"])
    shell.step(until="up", offset=0)
    assert shell.stop(grace=0).status == "exited"


async def test_a_ticket_attaches(ws: ptyard.Workspace, gateway: Gateway, name: str) -> None:
    shell = ws.shell(name)
    protocols = [Subprotocol("v1.ptyard.dev"), Subprotocol(f"ticket.ptyard.dev.{shell.ticket().ticket}")]
    url = gateway.route(ws.namespace, f"shells/{shell.name}/attach").replace("https:", "wss:")
    async with connect(url, ssl=gateway.tls(), subprotocols=protocols) as socket:
        assert json.loads(await socket.recv())["sessionId"] == shell.screen().session_id
