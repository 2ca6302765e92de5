"""The agent is tests/agent/agent.py, which follows the directives in its prompt."""

from collections.abc import AsyncIterator

import pytest

import ptyard
from cluster import REPOSITORY, Namespace

SETUP = (
    "git init -q app && git -C app -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a"
)
IN_APP = {"workingDir": "app", "maxAttempts": 1}


@pytest.fixture(scope="module")
def template(namespace: Namespace) -> str:
    agent = {"command": ["python3", "-c", (REPOSITORY / "tests/agent/agent.py").read_text(), "--prose"]}
    namespace.create_template("tasks", {"workspace": {"setup": SETUP, "agent": agent}})
    return "tasks"


@pytest.fixture
async def async_client(namespace: Namespace) -> AsyncIterator[ptyard.AsyncClient]:
    async with ptyard.AsyncClient() as client:
        yield client


def test_a_failed_task_is_read_and_retried(client: ptyard.Client, template: str, name: str) -> None:
    verify = "echo checking; grep right answer"
    prompt = "append /workspace/app/answer wrong\nsay tried"
    task = client.tasks.run(
        name, prompt, template=template, verify=verify, labels={"test": name}, spec=IN_APP
    )

    assert (task.phase, task.reason) == ("Failed", "VerifyFailed")
    assert [(attempt.state, attempt.message) for attempt in task.summary().attempts] == [
        ("VerifyFailed", "tried")
    ]
    assert "checking" in task.verify_log()
    assert [found.uid for found in client.tasks.list(labels={"test": name})] == [task.uid]

    task.retry("append /workspace/app/answer right")
    assert not task.is_finished
    assert task.wait() == "Succeeded"
    assert client.tasks.get(name).reason == "Verified"
    assert b"+wrong\n+right\n" in client.task(name).diff().patch

    task.delete()
    with pytest.raises(ptyard.NotFoundError):
        task.wait()


async def test_a_cancelled_task_starts_afresh(
    async_client: ptyard.AsyncClient, template: str, name: str
) -> None:
    task = await async_client.tasks.create(name, "until-cancel", template=template, spec=IN_APP)
    assert await task.wait(timeout=1) in ("Queued", "Running")

    await task.cancel()
    assert await task.wait() == "Cancelled"

    await task.retry("append /workspace/app/answer new", fresh=True)
    annotations = task.resource["metadata"]["annotations"]
    assert annotations["ptyard.dev/fresh"] == annotations["ptyard.dev/restartedAt"]
    assert await task.wait() == "Succeeded"
    assert "+new\n" in (await task.diff()).text


def test_a_task_that_cannot_start_says_why(client: ptyard.Client, namespace: Namespace, name: str) -> None:
    namespace.create_template(name, {"workspace": {"storage": {"ephemeral": True}}})
    task = client.tasks.create(name, "say hello", template=name)

    with pytest.raises(ptyard.StalledError, match="ephemeral"):
        task.wait()
    with pytest.raises(ptyard.NotFoundError, match="has not started"):
        task.summary()
