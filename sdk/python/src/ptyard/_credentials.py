"""Where a server is, and how to prove who is calling: a kubeconfig, a service account or a token."""

import abc
import ipaddress
import os
import re
import ssl
import threading
import time
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ptyard.errors import ConfigError

LocalPath = str | os.PathLike[str]
Token = str | Callable[[], str]

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

# A kubeconfig's credential that names no expiry, such as a token file, is loaded again this often.
RELOAD_SECONDS = 60
EXPIRY_MARGIN_SECONDS = 10


@dataclass(frozen=True)
class Identity:
    """What one call presents. `tls` stays the same object until the client's certificate changes."""

    tls: ssl.SSLContext
    authorization: str | None = field(repr=False)

    def __post_init__(self) -> None:
        # The HTTP library's error would quote the token.
        if self.authorization is not None and not re.fullmatch(r"\w+ [!-~]+", self.authorization):
            raise ConfigError("the token is empty, or has characters that a header cannot carry")


class Credentials(abc.ABC):
    def __init__(self, url: str, namespace: str | None = None) -> None:
        self.url = url.rstrip("/")
        self.namespace = namespace
        self.server_name: str | None = None
        self.proxy = _environment_proxy(url)

    @abc.abstractmethod
    def cached(self) -> Identity | None:
        """None if `load` has to be called."""

    @abc.abstractmethod
    def load(self) -> Identity:
        """May block, since it may run a program."""

    @abc.abstractmethod
    def forget(self) -> None:
        """The server has refused the identity, so the next call should load it again."""


class BearerToken(Credentials):
    """A function is asked for the token at every call."""

    def __init__(
        self, url: str, token: Token, ca_file: LocalPath | None, namespace: str | None = None
    ) -> None:
        super().__init__(url, namespace)
        self._token = token
        self._tls = _tls_context(ca_file)

    def cached(self) -> Identity | None:
        return None if callable(self._token) else self.load()

    def load(self) -> Identity:
        token = self._token() if callable(self._token) else self._token
        return Identity(self._tls, f"Bearer {token.strip()}")

    def forget(self) -> None:
        pass


class Kubeconfig(Credentials):
    """The official client reads the file and runs its plugins."""

    def __init__(self, paths: str, context: str | None) -> None:
        # It is slow to import, and the other credentials do without it.
        from kubernetes.client import Configuration
        from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

        self._settings = Configuration()
        self._settings.proxy = None
        try:
            files = KubeConfigMerger(paths)
            if files.config is None:
                raise FileNotFoundError("there is no such file")
            self._loader = KubeConfigLoader(
                files.config, context, config_base_path=None, config_persister=files.save_changes
            )
        except Exception as error:
            raise ConfigError(f"cannot use the kubeconfig {paths}: {error}") from error

        self._lock = threading.Lock()
        self._contexts: dict[str | None, ssl.SSLContext] = {}
        self._reload()

        super().__init__(self._settings.host, self._loader.current_context["context"].get("namespace"))
        self.server_name = self._settings.tls_server_name
        self.proxy = self._settings.proxy or self.proxy

    def cached(self) -> Identity | None:
        return self._identity if time.time() < self._valid_until else None

    def load(self) -> Identity:
        with self._lock:
            if self.cached() is None:
                self._reload()
            return self._identity

    def forget(self) -> None:
        self._valid_until = 0.0

    def _reload(self) -> None:
        try:
            self._loader.load_and_set(self._settings)
            tls = self._tls()
        except Exception as error:
            raise ConfigError(f"cannot load the kubeconfig's credentials: {error}") from error

        # A token file's last newline is still there.
        authorization = getattr(self._loader, "token", None)
        self._identity = Identity(tls, authorization.strip() if authorization else None)

        expiry = getattr(self._loader, "expiry", None)
        if expiry is None:
            self._valid_until = time.time() + RELOAD_SECONDS
        else:
            self._valid_until = expiry.timestamp() - EXPIRY_MARGIN_SECONDS

    def _tls(self) -> ssl.SSLContext:
        settings = self._settings
        certificate = Path(settings.cert_file).read_text() if settings.cert_file else None
        if certificate in self._contexts:
            return self._contexts[certificate]

        context = _tls_context(settings.ssl_ca_cert)
        if not settings.verify_ssl:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        if certificate is not None:
            context.load_cert_chain(settings.cert_file, settings.key_file)

        self._contexts = {certificate: context}
        return context


def cluster_credentials(kubeconfig: LocalPath | None, context: str | None) -> Credentials | None:
    """Looks where kubectl does. None if there is neither a kubeconfig nor a service account."""
    if kubeconfig is not None:
        return Kubeconfig(os.fspath(kubeconfig), context)

    paths = os.environ.get("KUBECONFIG") or "~/.kube/config"
    has_file = any(Path(path).expanduser().is_file() for path in paths.split(os.pathsep))
    # A service account must not stand in for a context that was asked for by name.
    if has_file or context is not None:
        return Kubeconfig(paths, context)
    return _service_account()


def gateway_credentials(
    url: str | None, token: Token | None, ca_file: LocalPath | None
) -> Credentials | None:
    url = url or os.environ.get("PTYARD_GATEWAY")
    if not url:
        if token is not None:
            raise ConfigError("a token is for the gateway endpoint, so give `gateway` or PTYARD_GATEWAY too")
        return None

    token = token or os.environ.get("PTYARD_TOKEN")
    if not token:
        raise ConfigError("the gateway endpoint needs `token` or PTYARD_TOKEN")
    if urlsplit(url).scheme != "https":
        raise ConfigError(f"the gateway's URL must start with https://, and is {url!r}")
    return BearerToken(url, token, ca_file or os.environ.get("PTYARD_GATEWAY_CA") or None)


def _service_account() -> Credentials | None:
    host = os.environ.get("KUBERNETES_SERVICE_HOST")
    if not host or not (SERVICE_ACCOUNT / "token").exists():
        return None

    port = os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    url = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    # The kubelet replaces the token before it expires.
    return BearerToken(
        url, lambda: _read_mounted("token"), SERVICE_ACCOUNT / "ca.crt", _read_mounted("namespace")
    )


def _read_mounted(name: str) -> str:
    try:
        return (SERVICE_ACCOUNT / name).read_text().strip()
    except OSError as error:
        raise ConfigError(f"cannot read the service account's {name}: {error}") from error


def _tls_context(ca_file: LocalPath | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise ConfigError(f"cannot load the authority {ca_file}: {error}") from error
    # Python 3.13 would refuse many clusters' authorities, which kubectl accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _environment_proxy(url: str) -> str | None:
    """HTTPS_PROXY, except for loopback and for NO_PROXY, which may hold address ranges as for kubectl."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    proxies = urllib.request.getproxies()
    if parts.scheme not in proxies or host == "localhost" or urllib.request.proxy_bypass(parts.netloc):
        return None

    direct = ["127.0.0.0/8", "::1", *proxies.get("no", "").split(",")]
    if any(_is_in_range(host, entry.strip()) for entry in direct):
        return None
    return proxies[parts.scheme]


def _is_in_range(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False
