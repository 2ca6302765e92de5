"""The agent is the real opencode. hack/scripted-model/script.py says what its model does with a prompt."""

import pytest

import ptyard
from cluster import Namespace
from gate import Gate
from ptyard import wire


def test_approve_and_deny_within_the_loop(ws: ptyard.Workspace, folder: str) -> None:
    conversation = ws.conversation(folder, cwd=folder)
    stream = conversation.prompt("bash touch allowed")
    for event in stream:
        if isinstance(event, wire.PermissionRequestedEntry):
            assert [request.id for request in conversation.pending_permissions()] == [event.permission.id]
            assert conversation.approve(event.permission)
            assert not conversation.deny(event.permission)
            assert not conversation.deny(event.permission.id)
    assert (stream.turn.stop_reason, stream.turn.message) == ("end_turn", "Done.")

    answers = []
    for event in conversation.prompt("bash touch denied"):
        if isinstance(event, wire.PermissionRequestedEntry):
            assert conversation.deny(event.permission.id)
        if isinstance(event, wire.PermissionAnsweredEntry):
            answers.append(event.allowed)
    assert answers == [False]
    assert [entry.name for entry in ws.files.list(folder)] == ["allowed"]


async def test_a_queued_turn_has_only_its_own_events(async_ws: ptyard.AsyncWorkspace, name: str) -> None:
    conversation = async_ws.conversation(name)
    first = await conversation.prompt("stream")
    second = await conversation.prompt("say second")
    async for event in first:
        if event.type == "update":
            await first.cancel()
    assert first.turn.stop_reason == "cancelled"

    events = [event async for event in second]
    history = [event async for event in conversation.history()]
    assert [event.type for event in events[:2]] == ["prompt", "turnStarted"]
    assert events[1].seq > events[0].seq + 1
    assert events[1:] == [event for event in history if events[1].seq <= event.seq <= events[-1].seq]
    assert second.turn.message == "second"


def test_a_repeated_id_gives_the_first_turn(ws: ptyard.Workspace, namespace: Namespace, name: str) -> None:
    conversation = ws.conversation(name)
    events = list(conversation.prompt("say once", id="same"))
    assert list(conversation.prompt("say once", id="same")) == events
    assert conversation.wait().message == "once"
    assert conversation.status().turns == 1

    conversation.delete()
    assert not namespace.has("agentsession", conversation.name)


def test_on_behalf_of(client: ptyard.Client, ws: ptyard.Workspace, name: str) -> None:
    stream = client.on_behalf_of("Zoë 100%").workspace(ws.name).conversation(name).prompt("say hello")
    prompt, *_ = stream
    assert isinstance(prompt, wire.PromptEntry)
    assert prompt.by.endswith("(on behalf of Zoë 100%)")


def test_reading_creates_no_conversation(ws: ptyard.Workspace, name: str) -> None:
    with pytest.raises(ptyard.NotFoundError):
        next(ws.conversation(name).history(follow=True))


def test_a_turn_is_shown_and_undone(ws: ptyard.Workspace, folder: str) -> None:
    ws.files.write(f"{folder}/notes", b"caf\xe9\n")
    conversation = ws.conversation(folder)
    for event in conversation.prompt(f"bash echo overwritten > {folder}/notes"):
        if isinstance(event, wire.PermissionRequestedEntry):
            conversation.approve(event.permission)

    [turn] = conversation.checkpoints().turns
    assert b"-caf\xe9\n+overwritten\n" in conversation.diff(turn.number).patch

    assert conversation.undo().undoes == turn.number
    assert ws.files.read(f"{folder}/notes") == b"caf\xe9\n"
    assert conversation.diff().patch == b""
    with pytest.raises(ptyard.NotFoundError, match="no checkpoint of a turn 9"):
        conversation.diff(9)


def test_an_interrupt_ends_the_command_and_not_the_turn(ws: ptyard.Workspace, gate: Gate, name: str) -> None:
    conversation = ws.conversation(name)
    stream = conversation.prompt(f"bash {gate.command}")
    for event in stream:
        if isinstance(event, wire.PermissionRequestedEntry):
            conversation.approve(event.permission)
            gate.await_arrival()
            assert gate.command in conversation.interrupt().command

    assert stream.turn.stop_reason == "end_turn"
    with pytest.raises(ptyard.ConflictError):
        conversation.interrupt()
