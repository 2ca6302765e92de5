"""Inspect's own conformance suite for sandboxes, from its installed package."""

from collections.abc import AsyncIterator

import pytest
import pytest_asyncio
from inspect_ai.util import SandboxEnvironment, SandboxUserUnsupportedError
from inspect_ai.util._sandbox import self_check
from inspect_ai.util._sandbox.self_check import *  # noqa: F403

from cluster import Namespace
from ptyard.inspect import PtyardSandbox

pytestmark = pytest.mark.asyncio(loop_scope="module")

SUITE_SIZE = 50
NEED_ANOTHER_USER = {
    "test_exec_as_user": "it adds an account as root, and runs commands as both",
    "test_read_file_as_user": "it adds an account as root, and reads files as both",
    "test_write_file_as_user": "it adds an account as root, and writes files as that account",
}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared_sandbox(namespace: Namespace) -> AsyncIterator[SandboxEnvironment]:
    environments = await PtyardSandbox.sample_init("suite", None, {})
    yield environments["default"]
    await PtyardSandbox.sample_cleanup("suite", None, environments, False)


@pytest.fixture
def sandbox_env(request: pytest.FixtureRequest, shared_sandbox: SandboxEnvironment) -> SandboxEnvironment:
    need = NEED_ANOTHER_USER.get(request.node.originalname)
    if need is not None:
        reason = f"a workspace has one user, who is not root: {need}"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=SandboxUserUnsupportedError, strict=True))
    return shared_sandbox


async def test_the_suite_is_the_one_that_was_counted() -> None:
    assert len(self_check.__all__) == SUITE_SIZE
    assert set(NEED_ANOTHER_USER) <= set(self_check.__all__) <= set(globals())
