import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

import ptyard
from cluster import Namespace

# It has no pod, and so is ready at once.
SUSPENDED = {"suspend": True, "storage": {"ephemeral": True}}
NEVER_READY = "no-such-template"


def test_suspend_keeps_files_and_with_leaves_nothing(client: ptyard.Client, namespace: Namespace) -> None:
    with client.workspaces.create(env={"GREETING": "hello"}) as ws:
        ws.exec("echo $GREETING >kept").check()
        claim = ws.refresh()["status"]["volumeClaim"]

        ws.suspend()
        assert ws.refresh()["status"]["phase"] == "Suspended"
        with pytest.raises(ptyard.SuspendedError):
            ws.exec(["true"])
        with pytest.raises(ptyard.SuspendedError), ws.exec_stream(["true"]):
            pass

        ws.resume()
        assert ws.refresh()["status"]["phase"] == "Running"
        assert ws.files.read_text("kept") == "hello\n"

    assert not namespace.has("workspace", ws.name)
    namespace.kubectl("wait", "--for=delete", f"pvc/{claim}", "--timeout=2m")
    assert not namespace.has("pvc", claim)


def test_get_list_and_delete(client: ptyard.Client, namespace: Namespace, name: str) -> None:
    created = client.workspaces.create(name, labels={"test": name}, spec=SUSPENDED)
    assert created.wait_ready().phase == "Suspended"
    assert [found.uid for found in client.workspaces.list(labels={"test": name})] == [created.uid]
    with pytest.raises(ptyard.AlreadyExistsError):
        client.workspaces.create(name)

    with client.workspaces.get(name) as fetched, client.workspace(name):
        assert fetched.uid == created.uid
    assert namespace.has("workspace", name)

    client.workspaces.delete(name)
    with pytest.raises(ptyard.NotFoundError):
        client.workspaces.get(name)


def test_a_handle_leaves_a_successor_alone(client: ptyard.Client, namespace: Namespace, name: str) -> None:
    first = client.workspaces.create(name, spec=SUSPENDED)
    first.delete()
    namespace.kubectl("wait", "--for=delete", f"workspace/{name}")

    with client.workspaces.create(name, spec=SUSPENDED) as second:
        first.delete()
        with pytest.raises(ptyard.NotFoundError):
            first.wait_ready()
        with pytest.raises(ptyard.ApiError):
            first.resume()
        assert second.refresh()["spec"]["suspend"] is True


def test_an_empty_name_deletes_nothing(client: ptyard.Client) -> None:
    with pytest.raises(ValueError, match="not a name"):
        client.workspaces.delete("")


def test_an_unknown_field_is_refused(client: ptyard.Client) -> None:
    with pytest.raises(ptyard.BadRequestError, match="imgae"):
        client.workspaces.create(spec={"imgae": "x"})


def test_a_missing_template_creates_nothing(client: ptyard.Client, name: str) -> None:
    with pytest.raises(ptyard.NotFoundError, match="no-such-template"):
        client.workspaces.create(labels={"test": name}, template="no-such-template")
    assert client.workspaces.list(labels={"test": name}) == []


def test_a_templates_claim_goes_with_the_workspace(ws: ptyard.Workspace) -> None:
    assert ws.resource["spec"]["storage"] == {"whenDeleted": "Delete"}


def test_a_workspace_that_stalls_is_deleted(client: ptyard.Client, name: str) -> None:
    with pytest.raises(ptyard.StalledError, match="broker"):
        client.workspaces.create(labels={"test": name}, spec={"budget": {"tokens": 1}})
    assert client.workspaces.list(labels={"test": name}) == []


def test_a_workspace_that_is_late_is_deleted(client: ptyard.Client, name: str) -> None:
    with pytest.raises(ptyard.ServerTimeoutError):
        client.workspaces.create(name, labels={"test": name}, template=NEVER_READY, timeout=0)
    assert client.workspaces.list(labels={"test": name}) == []


async def test_a_cancelled_create_is_undone(namespace: Namespace, name: str) -> None:
    async with ptyard.AsyncClient() as client:
        creating = asyncio.create_task(client.workspaces.create(name, template=NEVER_READY))
        await asyncio.to_thread(namespace.kubectl, "wait", "--for=create", f"workspace/{name}")
        creating.cancel()
        with pytest.raises(asyncio.CancelledError):
            await creating
    assert not namespace.has("workspace", name)


def test_a_create_from_a_pool_is_warm(client: ptyard.Client, namespace: Namespace, name: str) -> None:
    namespace.create_template(name, {"warm": 1, "workspace": {"storage": {"ephemeral": True}}})
    namespace.kubectl("wait", "--for=jsonpath={.status.ready}=1", f"workspacetemplate/{name}", "--timeout=2m")

    with client.workspaces.create(template=name) as ws:
        assert ws.exec(["uname", "-n"]).stdout.startswith(f"{name}-warm-")

    bench = [sys.executable, str(Path(__file__).with_name("bench_start.py")), namespace.name, name]
    printed = subprocess.run(bench, input="\n", stdout=subprocess.PIPE, text=True, check=True).stdout
    assert float(printed) > 0
    namespace.kubectl("delete", "workspacetemplate", name)
