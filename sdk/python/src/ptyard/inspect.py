"""The sandbox provider "ptyard" for Inspect: each sample gets a workspace. It needs `ptyard[inspect]`."""

import asyncio
import errno
import os
import posixpath
import re
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, Literal, overload

import anyio
import yaml
from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxConnection,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandboxenv,
)
from pydantic import BaseModel, ConfigDict

import ptyard
from ptyard._paths import WORKSPACE

LABELS = {"app.kubernetes.io/created-by": "inspect"}

# What a shell answers where it cannot start a command.
_NOT_FOUND = 127
_CANNOT_START = 126


class PtyardConfig(BaseModel):
    """In its place, Inspect may be given a template's name, or a YAML file with these fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    template: str | None = None
    image: str | None = None
    spec: dict[str, Any] = {}
    """Any other fields of a Workspace."""
    namespace: str | None = None
    context: str | None = None
    start_timeout: float = 600
    """In seconds. It includes the wait for a node, the image and the template's setup."""

    def __hash__(self) -> int:
        # Inspect keeps configurations in sets, and `spec` has no hash.
        return hash((self.template, self.image, self.namespace, self.context))


@sandboxenv(name="ptyard")
class PtyardSandbox(SandboxEnvironment):
    _undeleted: ClassVar[list["PtyardSandbox"]] = []

    def __init__(
        self, config: PtyardConfig, client: ptyard.AsyncClient, workspace: ptyard.AsyncWorkspace
    ) -> None:
        super().__init__()
        self.workspace = workspace
        self._config = config
        self._client = client
        self._files = workspace.files.unconfined()
        self._own_user: set[str] | None = None

    @classmethod
    def config_files(cls) -> list[str]:
        return ["ptyard.yaml"]

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        return PtyardConfig(**config)

    @classmethod
    async def task_init(cls, task_name: str, config: SandboxEnvironmentConfigType | None) -> None:
        """Fails once for bad settings or credentials, where otherwise every sample would."""
        async with await _connect(_resolve(config)) as client:
            await client.workspaces.list(labels=LABELS)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        settings = _resolve(config)
        client = await _connect(settings)
        try:
            workspace = await client.workspaces.create(
                template=settings.template,
                image=settings.image,
                spec=settings.spec,
                labels=LABELS,
                timeout=settings.start_timeout,
            )
        except BaseException:
            await client.close()
            raise

        sandbox = cls(settings, client, workspace)
        cls._undeleted.append(sandbox)
        return {"default": sandbox}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            # `task_cleanup` tries again, and reports a failure.
            with suppress(ptyard.PtyardError):
                await environment.as_type(cls)._release(delete=True)

    @classmethod
    async def task_cleanup(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, cleanup: bool
    ) -> None:
        settings = _resolve(config)
        for sandbox in [sandbox for sandbox in cls._undeleted if sandbox._config == settings]:
            target = f"{sandbox.workspace.namespace}/{sandbox.workspace.name}"
            advice = f"Delete it with: inspect sandbox cleanup ptyard {target}"
            try:
                await sandbox._release(delete=cleanup)
            except ptyard.PtyardError as error:
                print(f"The workspace {target} was not deleted: {error}. {advice}", file=sys.stderr)
            if not cleanup:
                print(f"The workspace {target} was kept. {advice}")

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:
        """`id` is NAME, NAMESPACE/NAME, or NAMESPACE/ for all there. Only Inspect's are deleted."""
        namespace, _, name = (id or "").rpartition("/")
        async with await _connect(PtyardConfig(namespace=namespace or None)) as client:
            workspaces = await client.workspaces.list(labels=LABELS)
            chosen = [workspace for workspace in workspaces if name in ("", workspace.name)]
            if not chosen:
                print(f"Inspect has left no such workspace in the namespace {client.namespace}.")
            for workspace in chosen:
                await workspace.delete()
                print(f"Deleted the workspace {workspace.namespace}/{workspace.name}.")

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        await self._require_own_user(user)
        limit = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE

        try:
            result = await self.workspace.exec(
                cmd, stdin=input, cwd=cwd, env=env, timeout=timeout, max_bytes=limit
            )
        except ptyard.CommandTimeoutError as error:
            raise SandboxTimeoutError(
                str(error), f"{error.stdout!s}{error.stderr!s}", reason="command"
            ) from error
        except ptyard.NotExecutableError as error:
            raise PermissionError(error.message) from error
        except ptyard.CommandNotFoundError as error:
            return ExecResult(False, _NOT_FOUND, "", error.message)
        except (ptyard.CommandStartError, ptyard.BadRequestError) as error:
            return ExecResult(False, _CANNOT_START, "", error.message)
        except ptyard.PtyardError as error:
            raise SandboxUnavailableError(str(error)) from error

        if result.truncated:
            limit_text = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR
            raise OutputLimitExceededError(limit_text, result.stdout + result.stderr)
        return ExecResult(result.exit_code == 0, result.exit_code, result.stdout, result.stderr)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        await self._require_own_user(user)
        async with self._file_errors(file):
            await self._files.write(posixpath.join(WORKSPACE, file), contents, in_place=True)

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        await self._require_own_user(user)
        content = bytearray()

        path = posixpath.join(WORKSPACE, file)
        async with self._file_errors(file), self._files.read_stream(path) as pieces:
            async for piece in pieces:
                content += piece
                if len(content) > SandboxEnvironmentLimits.MAX_READ_FILE_SIZE:
                    raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return content.decode() if text else bytes(content)

    async def connection(self, *, user: str | None = None) -> SandboxConnection:
        await self._require_own_user(user)
        command = f"ptyard attach {self.workspace.name} --namespace {self.workspace.namespace}"
        return SandboxConnection(type="ptyard", command=command)

    def default_polling_interval(self) -> float:
        # As for Inspect's local sandbox, since a command costs milliseconds.
        return 0.2

    async def _require_own_user(self, user: str | None) -> None:
        if user is None:
            return
        if self._own_user is None:
            identity = await self.exec(["id"])
            found = re.match(r"uid=(\d+)(?:\((.*?)\))?", identity.stdout)
            self._own_user = set(found.groups()) if found else set()
        if user not in self._own_user:
            raise SandboxUserUnsupportedError(f"a ptyard workspace has one user, and it is not {user!r}")

    @asynccontextmanager
    async def _file_errors(self, file: str) -> AsyncIterator[None]:
        """Raises the built-in errors that Inspect's tools turn into an answer for the model."""
        try:
            yield
        except ptyard.PtyardError as error:
            number = _errno(error)
            # A missing workspace or right has the same status as a missing or forbidden file.
            if number is None or not await self._is_directory("/"):
                raise SandboxUnavailableError(str(error)) from error
            # The API has one status for every file of the wrong kind.
            if number == errno.EINVAL and await self._is_directory(posixpath.join(WORKSPACE, file)):
                number = errno.EISDIR
            raise OSError(number, os.strerror(number), file) from error

    async def _is_directory(self, path: str) -> bool:
        try:
            entry = await self._files.stat(path)
        except ptyard.PtyardError:
            return False
        return entry.type == "directory"

    async def _release(self, *, delete: bool) -> None:
        with anyio.CancelScope(shield=True):
            try:
                if delete:
                    await self.workspace.delete()
            finally:
                await self._client.close()
        if self in self._undeleted:
            self._undeleted.remove(self)


def _resolve(config: SandboxEnvironmentConfigType | None) -> PtyardConfig:
    if config is None:
        return PtyardConfig()
    if isinstance(config, PtyardConfig):
        return config
    if not isinstance(config, str):
        raise TypeError(f"the ptyard sandbox takes a PtyardConfig, not a {type(config).__name__}")

    path = Path(config)
    if path.suffix in (".yaml", ".yml"):
        return PtyardConfig.model_validate(yaml.safe_load(path.read_text()) or {})
    # Inspect turns the name into a path if the task's folder has something of that name.
    return PtyardConfig(template=path.name)


async def _connect(config: PtyardConfig) -> ptyard.AsyncClient:
    # Loading a kubeconfig may run a program.
    return await asyncio.to_thread(ptyard.AsyncClient, namespace=config.namespace, context=config.context)


def _errno(error: ptyard.PtyardError) -> int | None:
    if isinstance(error, ptyard.NotFoundError):
        return errno.ENOENT
    if isinstance(error, ptyard.ForbiddenError):
        return errno.EACCES
    if isinstance(error, ptyard.InsufficientStorageError):
        return errno.ENOSPC
    if isinstance(error, ptyard.BadRequestError):
        return errno.EINVAL
    if isinstance(error, ptyard.ConflictError) and error.reason == "Conflict":
        return errno.EINVAL
    return None
