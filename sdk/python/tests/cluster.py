"""The local cluster as kubectl sees it, for setting tests up and for checking the SDK from outside."""

import json
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[3]


@dataclass(frozen=True)
class Namespace:
    name: str

    def kubectl(self, *arguments: str, stdin: str | None = None) -> str:
        command = ["kubectl", "--namespace", self.name, *arguments]
        return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout

    def get(self, kind: str, name: str) -> Any:
        return json.loads(self.kubectl("get", kind, name, "--output=json"))

    def has(self, kind: str, name: str) -> bool:
        """An object that is being deleted does not count."""
        found = self.kubectl("get", kind, name, "--ignore-not-found", "--output=json")
        return bool(found) and "deletionTimestamp" not in json.loads(found)["metadata"]

    def create_template(self, name: str, spec: dict[str, Any]) -> None:
        template = {
            "apiVersion": "ptyard.dev/v1alpha1",
            "kind": "WorkspaceTemplate",
            "metadata": {"name": name},
            "spec": spec,
        }
        self.kubectl("create", "--filename=-", stdin=json.dumps(template))

    def create_account(self, name: str, role: str) -> str:
        """Returns a token of a new service account."""
        self.kubectl("create", "serviceaccount", name)
        self.kubectl(
            "create", "rolebinding", name, f"--clusterrole={role}", f"--serviceaccount={self.name}:{name}"
        )
        return self.kubectl("create", "token", name).strip()

    def kubeconfig(self) -> Any:
        """The administrator's, with this namespace."""
        config = json.loads(self.kubectl("config", "view", "--minify", "--flatten", "--output=json"))
        config["contexts"][0]["context"]["namespace"] = self.name
        return config


@dataclass(frozen=True)
class Gateway:
    url: str
    ca_file: Path

    def route(self, namespace: str, path: str) -> str:
        return f"{self.url}/apis/connect.ptyard.dev/v1alpha1/namespaces/{namespace}/{path}"

    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.ca_file)


def write_kubeconfig(folder: Path, config: Any) -> Path:
    path = folder / "kubeconfig"
    path.write_text(json.dumps(config))
    return path


def opencode(permissions: dict[str, str]) -> dict[str, Any]:
    """A Workspace's fields for the real opencode with the scripted model."""
    host = Namespace("ptyard-model").get("service", "scripted-model")["spec"]["clusterIP"]
    config = (REPOSITORY / "hack/scripted-model/opencode.json").read_text().replace("MODEL_HOST", host)

    offline = ["DISABLE_MODELS_FETCH", "DISABLE_LSP_DOWNLOAD", "DISABLE_DEFAULT_PLUGINS", "PURE"]
    env = [{"name": f"OPENCODE_{name}", "value": "1"} for name in offline]
    return {"env": env, "agent": {"config": json.loads(config), "permissions": permissions}}
