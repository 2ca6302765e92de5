"""Every other test uses a kubeconfig with a client certificate."""

import base64
import json
import subprocess
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest

import ptyard
from cluster import Gateway, Namespace, write_kubeconfig


@pytest.fixture(scope="module")
def user_token(namespace: Namespace) -> str:
    return namespace.create_account("user", "ptyard-use")


@pytest.fixture(scope="module")
def viewer_token(namespace: Namespace) -> str:
    return namespace.create_account("viewer", "ptyard-view")


@pytest.fixture
def no_kubeconfig(namespace: Namespace, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "missing"))


def client_as(namespace: Namespace, folder: Path, user: dict[str, Any]) -> ptyard.Client:
    config = namespace.kubeconfig()
    config["users"][0]["user"] = user
    return ptyard.Client(kubeconfig=write_kubeconfig(folder, config))


class Plugin:
    """An exec plugin that prints what it was last given."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "credential"
        version = "client.authentication.k8s.io/v1"
        self._credential = {"apiVersion": version, "kind": "ExecCredential"}
        self.user = {"exec": {"apiVersion": version, "command": "cat", "args": [str(self._file)]}}

    def give(self, status: dict[str, str], *, until: int) -> None:
        expiry = {"expirationTimestamp": f"{until}-01-01T00:00:00Z"}
        self._file.write_text(json.dumps({**self._credential, "status": status | expiry}))


def can_run_commands(ws: ptyard.Workspace) -> bool:
    """Tries a plain call and a WebSocket."""
    try:
        return ws.exec(["echo"]).stdout == "\n" and ws.exec(["cat"], stdin=[b"x"]).stdout == "x"
    except ptyard.ForbiddenError:
        return False


def test_a_token_in_a_kubeconfig(
    namespace: Namespace, ws: ptyard.Workspace, tmp_path: Path, user_token: str
) -> None:
    with client_as(namespace, tmp_path, {"token": user_token}) as client:
        assert can_run_commands(client.workspaces.get(ws.name))
        with pytest.raises(ptyard.ForbiddenError):
            client.workspaces.create()


def test_a_refused_token_is_loaded_again(
    namespace: Namespace, ws: ptyard.Workspace, tmp_path: Path, user_token: str
) -> None:
    file = tmp_path / "token"
    file.write_text("revoked")
    with client_as(namespace, tmp_path, {"tokenFile": str(file)}) as client:
        with pytest.raises(ptyard.UnauthorizedError):
            client.workspaces.list()
        file.write_text(user_token + "\n")
        assert can_run_commands(client.workspace(ws.name))


def test_a_plugin_runs_again_at_expiry(
    namespace: Namespace, ws: ptyard.Workspace, tmp_path: Path, user_token: str, viewer_token: str
) -> None:
    plugin = Plugin(tmp_path)
    plugin.give({"token": viewer_token}, until=2000)
    with client_as(namespace, tmp_path, plugin.user) as client:
        assert not can_run_commands(client.workspace(ws.name))
        plugin.give({"token": user_token}, until=2200)
        assert can_run_commands(client.workspace(ws.name))
        plugin.give({"token": viewer_token}, until=2200)
        assert can_run_commands(client.workspace(ws.name))


def test_a_plugins_new_certificate_is_used(
    namespace: Namespace, ws: ptyard.Workspace, tmp_path: Path, viewer_token: str
) -> None:
    admin = namespace.kubeconfig()["users"][0]["user"]
    certificate = {
        "clientCertificateData": base64.b64decode(admin["client-certificate-data"]).decode(),
        "clientKeyData": base64.b64decode(admin["client-key-data"]).decode(),
    }

    plugin = Plugin(tmp_path)
    plugin.give({"token": viewer_token}, until=2000)
    with client_as(namespace, tmp_path, plugin.user) as client:
        assert not can_run_commands(client.workspace(ws.name))
        plugin.give(certificate, until=2200)
        assert can_run_commands(client.workspace(ws.name))


def test_a_service_account(
    namespace: Namespace,
    ws: ptyard.Workspace,
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
    user_token: str,
    viewer_token: str,
) -> None:
    cluster = namespace.kubeconfig()["clusters"][0]["cluster"]
    (tmp_path / "ca.crt").write_bytes(base64.b64decode(cluster["certificate-authority-data"]))
    (tmp_path / "namespace").write_text(namespace.name)
    (tmp_path / "token").write_text(viewer_token)

    server = urlsplit(cluster["server"])
    monkeypatch.setattr("ptyard._credentials.SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", str(server.hostname))
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(server.port))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "missing"))

    with ptyard.Client() as client:
        found = client.workspaces.get(ws.name)
        assert not can_run_commands(found)
        (tmp_path / "token").write_text(user_token)
        assert can_run_commands(found)
    with pytest.raises(ptyard.ConfigError, match="kubeconfig"):
        ptyard.Client(context="named")


@pytest.mark.usefixtures("no_kubeconfig")
def test_a_gateway_alone(ws: ptyard.Workspace, gateway: Gateway, user_token: str, name: str) -> None:
    with ptyard.Client(
        namespace=ws.namespace, gateway=gateway.url, token=lambda: user_token, gateway_ca=gateway.ca_file
    ) as client:
        assert can_run_commands(client.workspace(ws.name))
        with pytest.raises(ptyard.ConfigError, match=r"cannot create.*needs a kubeconfig"):
            client.workspaces.create()
        with pytest.raises(ptyard.ConfigError, match=r"cannot create.*needs a kubeconfig"):
            client.workspace(ws.name).shell(name).run("true")


def test_a_gateway_beside_a_kubeconfig(
    ws: ptyard.Workspace, gateway: Gateway, viewer_token: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PTYARD_GATEWAY", gateway.url)
    monkeypatch.setenv("PTYARD_TOKEN", viewer_token)
    monkeypatch.setenv("PTYARD_GATEWAY_CA", str(gateway.ca_file))
    with ptyard.Client() as client, client.workspaces.create(spec={"suspend": True}):
        assert not can_run_commands(client.workspace(ws.name))


@pytest.mark.parametrize("stdin", [b"", []], ids=["call", "stream"])
def test_an_unknown_authority(ws: ptyard.Workspace, gateway: Gateway, stdin: bytes | list[bytes]) -> None:
    with ptyard.Client(gateway=gateway.url, token="unsent") as client:
        untrusted = client.workspace(ws.name)
        with pytest.raises(ptyard.ConfigError, match="not trusted"):
            untrusted.exec(["true"], stdin=stdin)


@pytest.mark.usefixtures("no_kubeconfig")
def test_missing_credentials(tmp_path: Path) -> None:
    with pytest.raises(ptyard.ConfigError, match="found no kubeconfig"):
        ptyard.Client()
    with pytest.raises(ptyard.ConfigError, match="no such file"):
        ptyard.Client(kubeconfig=tmp_path / "other")
    with pytest.raises(ptyard.ConfigError, match="PTYARD_TOKEN"):
        ptyard.Client(gateway="https://127.0.0.1")


@pytest.mark.usefixtures("no_kubeconfig")
def test_a_malformed_token_is_not_quoted() -> None:
    with pytest.raises(ptyard.ConfigError) as raised:
        ptyard.Client(gateway="https://127.0.0.1", token="secret\nsecret").workspace("demo").wait_ready()
    assert "secret" not in str(raised.value)


@pytest.mark.usefixtures("no_kubeconfig")
def test_a_gateway_does_not_import_kubernetes() -> None:
    program = "import sys, ptyard; ptyard.Client(gateway='https://127.0.0.1', token='t'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "ptyard" in modules
    assert "kubernetes" not in modules
