import os
import subprocess
import sys
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log
from inspect_ai.util import OutputLimitExceededError, SandboxEnvironmentSpec, SandboxUnavailableError

import ptyard
from cluster import Namespace
from ptyard.inspect import LABELS, PtyardConfig, PtyardSandbox

# It has no pod, and so is ready at once.
SUSPENDED = PtyardConfig(spec={"suspend": True})


def inspect(folder: Path, *arguments: str) -> str:
    command = [str(Path(sys.executable).with_name("inspect")), *arguments]
    # Inspect keeps traces in the user's data folder.
    env = {**os.environ, "XDG_DATA_HOME": str(folder), "XDG_CACHE_HOME": str(folder)}
    return subprocess.check_output(command, cwd=folder, env=env, text=True)


async def start(config: PtyardConfig | str | None) -> PtyardSandbox:
    environments = await PtyardSandbox.sample_init("task", config, {})
    return environments["default"].as_type(PtyardSandbox)


def test_an_eval(client: ptyard.Client, tmp_path: Path) -> None:
    (tmp_path / "task.py").write_text(Path(__file__).with_name("inspect_task.py").read_text())
    inspect(tmp_path, "eval", "task.py", "--model=mockllm/model", "--display=plain", "--log-dir=logs")

    log = read_eval_log(next(tmp_path.glob("logs/*.eval")))
    assert log.status == "success", log.error
    assert log.results
    assert log.results.scores[0].metrics["accuracy"].value == 1
    assert client.workspaces.list(labels=LABELS) == []


async def test_task_cleanup_deletes_what_samples_left(namespace: Namespace, tmp_path: Path) -> None:
    file = tmp_path / "ptyard.yaml"
    file.write_text("template: python\nspec: {suspend: true}")
    left = await start(str(file))
    other = await start(SUSPENDED)
    assert left.workspace.resource["spec"]["template"] == "python"

    await PtyardSandbox.task_cleanup("shutdown", str(file), True)
    assert not namespace.has("workspace", left.workspace.name)
    assert namespace.has("workspace", other.workspace.name)
    await PtyardSandbox.task_cleanup("shutdown", SUSPENDED, True)


async def test_the_command_line_deletes_what_was_kept(
    namespace: Namespace, ws: ptyard.Workspace, tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    first = await start(SUSPENDED)
    second = await start(SUSPENDED)
    await PtyardSandbox.task_cleanup("shutdown", SUSPENDED, False)
    target = f"{namespace.name}/{first.workspace.name}"
    assert f"inspect sandbox cleanup ptyard {target}" in capsys.readouterr().out

    await PtyardSandbox.cli_cleanup(target)
    assert not namespace.has("workspace", first.workspace.name)
    assert namespace.has("workspace", second.workspace.name)

    assert second.workspace.name in inspect(tmp_path, "sandbox", "cleanup", "ptyard")
    assert not namespace.has("workspace", second.workspace.name)
    assert namespace.has("workspace", ws.name)


async def test_what_the_suite_leaves_out(ws: ptyard.Workspace, folder: str) -> None:
    async with ptyard.AsyncClient() as client:
        sandbox = PtyardSandbox(PtyardConfig(), client, client.workspace(ws.name))
        assert (await sandbox.exec(["no-such-program"])).returncode == 127
        assert (await sandbox.exec(["true"], user="1000")).success
        with pytest.raises(OutputLimitExceededError):
            await sandbox.exec(["head", "-c", "11M", "/dev/zero"])

        ws.files.symlink(f"{folder}/link", "/etc/passwd")
        assert "root:" in await sandbox.read_file(f"{folder}/link")


async def test_a_missing_workspace_is_not_a_missing_file(namespace: Namespace, name: str) -> None:
    async with ptyard.AsyncClient() as client:
        sandbox = PtyardSandbox(PtyardConfig(), client, client.workspace(name))
        with pytest.raises(SandboxUnavailableError):
            await sandbox.read_file("answer")


def test_a_configuration_survives_a_log() -> None:
    spec = SandboxEnvironmentSpec("ptyard", SUSPENDED)
    assert {SandboxEnvironmentSpec.model_validate_json(spec.model_dump_json())} == {spec}
