"""Where a program starts."""

import copy

from ptyard._async.resources import AsyncResources
from ptyard._async.task import AsyncTask
from ptyard._async.tasks import AsyncTasks
from ptyard._async.transport import AsyncTransport
from ptyard._async.workspace import AsyncWorkspace
from ptyard._async.workspaces import AsyncWorkspaces
from ptyard._credentials import LocalPath, Token, cluster_credentials, gateway_credentials
from ptyard.errors import ConfigError


class AsyncClient:
    """Reaches one namespace. It keeps its connections open, so make one and share it.

    Like kubectl, it uses `kubeconfig`, else KUBECONFIG or ~/.kube/config, else the pod's service account.

    With `gateway` and `token` (PTYARD_GATEWAY and PTYARD_TOKEN), session calls go to the gateway endpoint.
    `gateway_ca` (PTYARD_GATEWAY_CA) is the file of its authority, and `token` may be a function that gives
    the current one. Creating, listing and deleting still need one of the credentials above.
    """

    def __init__(
        self,
        *,
        namespace: str | None = None,
        kubeconfig: LocalPath | None = None,
        context: str | None = None,
        gateway: str | None = None,
        token: Token | None = None,
        gateway_ca: LocalPath | None = None,
        on_behalf_of: str | None = None,
    ) -> None:
        direct = gateway_credentials(gateway, token, gateway_ca)
        cluster = cluster_credentials(kubeconfig, context)
        api_server = None if cluster is None else AsyncTransport(cluster)

        sessions = api_server if direct is None else AsyncTransport(direct)
        if sessions is None:
            raise ConfigError("found no kubeconfig, no pod's service account, and no gateway and token")

        if namespace is None and cluster is not None:
            namespace = cluster.namespace
        self._sessions = sessions
        self._resources = AsyncResources(api_server, namespace or "default")
        self.workspaces = AsyncWorkspaces(self._resources, sessions, on_behalf_of)
        self.tasks = AsyncTasks(self._resources, sessions, on_behalf_of)

    @property
    def namespace(self) -> str:
        return self._resources.namespace

    def workspace(self, name: str) -> AsyncWorkspace:
        """Whichever workspace has this name. It makes no call, so a gateway and token are enough."""
        return self.workspaces._by_name(name)

    def task(self, name: str) -> AsyncTask:
        """Whichever task has this name. A gateway and token are enough to read its records."""
        return self.tasks._by_name(name)

    def on_behalf_of(self, name: str) -> "AsyncClient":
        """A client on the same connections whose calls name this person in logs, tickets and histories."""
        client = copy.copy(self)
        client.workspaces = AsyncWorkspaces(self._resources, self._sessions, name)
        client.tasks = AsyncTasks(self._resources, self._sessions, name)
        return client

    async def close(self) -> None:
        await self._sessions.close()
        if self._resources.transport is not None:
            await self._resources.transport.close()

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
