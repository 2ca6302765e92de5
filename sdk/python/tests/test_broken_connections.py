"""What is repeated when a connection is really cut, and what is not."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import ptyard
from gate import Gate, ends
from ptyard import wire
from relay import Relay


def test_connections_are_kept(relayed_ws: ptyard.Workspace, relay: Relay) -> None:
    relayed_ws.refresh()
    relayed_ws.exec(["true"])
    relayed_ws.files.list()
    assert relay.connections == 1


def test_exec_runs_once(relayed_ws: ptyard.Workspace, relay: Relay, gate: Gate) -> None:
    with ThreadPoolExecutor() as pool:
        running = pool.submit(lambda: relayed_ws.exec(gate.command))
        gate.await_arrival()
        relay.cut()
        gate.open()
    assert running.result().stdout == "passed\n"
    assert (gate.runs(), relay.connections) == (1, 2)


def test_run_runs_once(relayed_ws: ptyard.Workspace, relay: Relay, gate: Gate, name: str) -> None:
    with ThreadPoolExecutor() as pool:
        running = pool.submit(lambda: relayed_ws.shell(name).run(gate.command))
        gate.await_arrival()
        relay.cut()
        gate.open()
    assert running.result().output.strip() == "passed"
    assert (gate.runs(), relay.connections) == (1, 2)


def test_step_is_not_repeated(relayed_ws: ptyard.Workspace, relay: Relay, gate: Gate, name: str) -> None:
    with ThreadPoolExecutor() as pool:
        running = pool.submit(lambda: relayed_ws.shell(name).step(gate.command, until="never printed"))
        gate.await_arrival()
        relay.cut()
    with pytest.raises(ptyard.TransportError):
        running.result()
    assert relay.connections == 1


def test_retries_end(relayed_ws: ptyard.Workspace, relay: Relay, monkeypatch: pytest.MonkeyPatch) -> None:
    pauses: list[float] = []
    monkeypatch.setattr("ptyard._sync.runtime.sleep", pauses.append)
    relay.close()
    with pytest.raises(ptyard.TransportError):
        relayed_ws.exec(["true"])
    assert len(pauses) == 4


def test_a_stream_is_lost(ws: ptyard.Workspace, relayed_ws: ptyard.Workspace, relay: Relay) -> None:
    with relayed_ws.exec_stream(["sleep", "600"]) as process:
        relay.cut()
        with pytest.raises(ptyard.CommandLostError):
            list(process)
    assert process.exit_code is None
    assert ends(ws, process.pid)


def test_a_watch_says_that_it_broke(relayed_ws: ptyard.Workspace, relay: Relay, folder: str) -> None:
    with relayed_ws.files.watch(folder) as events:
        relay.cut()
        with pytest.raises(ptyard.TransportError):
            next(events)


def test_a_turn_resumes(ws: ptyard.Workspace, relayed_ws: ptyard.Workspace, relay: Relay, name: str) -> None:
    stream = relayed_ws.conversation(name).prompt("bash true\nsay after")
    events = []
    for event in stream:
        events.append(event)
        if isinstance(event, wire.PermissionRequestedEntry):
            relay.cut()
            ws.conversation(name).approve(event.permission)

    history = list(ws.conversation(name).history())
    assert events == [event for event in history if events[0].seq <= event.seq <= events[-1].seq]
    assert relay.connections > 1
    assert stream.turn.message == "after"
