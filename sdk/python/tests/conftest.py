"""The tests share one namespace, and most share one workspace, in which each has a folder."""

import secrets
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import ptyard
from cluster import REPOSITORY, Gateway, Namespace, opencode, write_kubeconfig
from gate import Gate
from relay import Relay


def pytest_configure() -> None:
    if Path(ptyard.__file__).is_relative_to(REPOSITORY / "sdk"):
        raise pytest.UsageError("these tests are for the installed package; run them with hack/sdk-python")


@pytest.fixture(scope="session")
def namespace(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Namespace]:
    """It is also the default of every client, through KUBECONFIG."""
    namespace = Namespace(f"sdk-python-{secrets.token_hex(3)}")
    namespace.kubectl("create", "namespace", namespace.name)
    try:
        namespace.kubectl(
            "label", "namespace", namespace.name, "pod-security.kubernetes.io/enforce=restricted"
        )
        namespace.create_template("python", {"workspace": opencode({"execute": "Ask"})})
        kubeconfig = write_kubeconfig(tmp_path_factory.mktemp("kube"), namespace.kubeconfig())

        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("KUBECONFIG", str(kubeconfig))
            for name in ["PTYARD_GATEWAY", "PTYARD_TOKEN", "PTYARD_GATEWAY_CA", "KUBERNETES_SERVICE_HOST"]:
                patch.delenv(name, raising=False)
            yield namespace
    finally:
        namespace.kubectl("delete", "namespace", namespace.name, "--wait=false")


@pytest.fixture(scope="session")
def client(namespace: Namespace) -> Iterator[ptyard.Client]:
    with ptyard.Client() as client:
        yield client


@pytest.fixture(scope="session")
def ws(client: ptyard.Client) -> ptyard.Workspace:
    return client.workspaces.create(template="python")


@pytest.fixture
async def async_ws(ws: ptyard.Workspace) -> AsyncIterator[ptyard.AsyncWorkspace]:
    async with ptyard.AsyncClient() as client:
        yield await client.workspaces.get(ws.name)


@pytest.fixture
def name() -> str:
    return f"t{secrets.token_hex(4)}"


@pytest.fixture
def folder(ws: ptyard.Workspace, name: str) -> str:
    ws.files.mkdir(name)
    return name


@pytest.fixture
def gate(ws: ptyard.Workspace, folder: str) -> Gate:
    return Gate(ws, folder)


@pytest.fixture(scope="session")
def gateway(tmp_path_factory: pytest.TempPathFactory) -> Gateway:
    system = Namespace("ptyard-system")
    ca_file = tmp_path_factory.mktemp("gateway") / "ca.crt"
    ca_file.write_text(system.get("configmap", "ptyard-ca")["data"]["ca.crt"])
    return Gateway(f"https://{system.get('service', 'ptyard')['spec']['clusterIP']}", ca_file)


@pytest.fixture
def relay(namespace: Namespace) -> Iterator[Relay]:
    server = urlsplit(namespace.kubeconfig()["clusters"][0]["cluster"]["server"])
    assert server.hostname
    relay = Relay(server.hostname, server.port or 443)
    yield relay
    relay.close()


@pytest.fixture
def relayed_ws(
    namespace: Namespace, ws: ptyard.Workspace, relay: Relay, tmp_path: Path
) -> Iterator[ptyard.Workspace]:
    """The shared workspace, reached through the relay."""
    config = namespace.kubeconfig()
    cluster = config["clusters"][0]["cluster"]
    cluster["server"] = f"https://127.0.0.1:{relay.port}"
    cluster["tls-server-name"] = "kubernetes.default.svc"
    with ptyard.Client(kubeconfig=write_kubeconfig(tmp_path, config)) as client:
        yield client.workspace(ws.name)
