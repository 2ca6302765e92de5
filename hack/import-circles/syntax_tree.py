"""Parses source files with tree-sitter."""

import os
from collections.abc import Iterator
from pathlib import Path

# `hack/lint python` runs mypy without these packages. `hack/lint imports` runs it again, with them.
import tree_sitter_rust  # type: ignore[import-not-found, unused-ignore]
import tree_sitter_typescript  # type: ignore[import-not-found, unused-ignore]
from tree_sitter import Language, Node, Parser  # type: ignore[import-not-found, unused-ignore]

__all__ = ["Node", "SourceError", "descendants", "field_text", "normalized", "parse", "text"]

GRAMMARS = {
    ".rs": tree_sitter_rust.language,
    ".ts": tree_sitter_typescript.language_typescript,
    ".tsx": tree_sitter_typescript.language_tsx,
}


class SourceError(Exception):
    """A file that cannot be followed. Passing over it could hide a circle."""


def parse(file: Path) -> Node:
    parser = Parser(Language(GRAMMARS[file.suffix]()))
    root = parser.parse(file.read_bytes()).root_node

    for node in descendants(root):
        if node.is_error or node.is_missing:
            raise SourceError(f"{file}:{node.start_point.row + 1}: cannot parse this")
    return root


def descendants(root: Node) -> Iterator[Node]:
    """Yields a node and all below it, in the order of the source."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.children))


def text(node: Node) -> str:
    source: bytes = node.text or b""
    return source.decode()


def field_text(node: Node, field: str) -> str:
    """Returns the text of a named child, which is empty if the node has no such child."""
    child = node.child_by_field_name(field)
    return text(child) if child else ""


def normalized(path: Path) -> Path:
    """Removes `..`, so that a file has one name however it was reached."""
    return Path(os.path.normpath(path))
