"""The example at the top of the guide, run as it is printed there."""

import re
from typing import Any

import pytest

from cluster import REPOSITORY, Namespace


def test_the_guides_example(namespace: Namespace, capsys: pytest.CaptureFixture[str]) -> None:
    guide = (REPOSITORY / "docs/guides/python.md").read_text()
    example = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)[0]
    source = "import sys; print(sys.stdin.read().upper()); print('note', file=sys.stderr); sys.exit(3)"
    scope: dict[str, Any] = {"source": source, "data": "abc"}

    exec(example, scope)

    result = scope["result"]
    assert (result.stdout, result.stderr, result.exit_code) == ("ABC\n", "note\n", 3)
    events = capsys.readouterr().out.splitlines()
    assert "Fix the failing test" in events[0]
    assert any("scripted test model" in event for event in events)
    assert "stop_reason='end_turn'" in events[-1]
    assert not namespace.has("workspace", scope["ws"].name)
