"""Finds the paths that Rust code names: in `use` trees, and anywhere else, macros included."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from syntax_tree import Node, descendants, field_text, text

Segments = tuple[str, ...]

SEGMENT_TYPES = ("identifier", "type_identifier", "crate", "super", "self", "metavariable")
# In an attribute, such as serde's `with = "crate::duration"`.
QUOTED_PATH = re.compile(r'"(\w+(?:::\w+)+)"')


@dataclass(frozen=True)
class UseLeaf:
    """One leaf of a `use` tree."""

    path: Segments
    # The name that it brings into scope, or None for a glob.
    name: str | None


def use_leaves(tree: Node, prefix: Segments = ()) -> Iterator[UseLeaf]:
    match tree.type:
        case "use_list":
            for child in tree.named_children:
                if not child.is_extra:
                    yield from use_leaves(child, prefix)
        case "scoped_use_list":
            yield from use_leaves(tree.named_children[-1], prefix + _split(field_text(tree, "path")))
        case "use_wildcard":
            yield UseLeaf(prefix + _split(text(tree).removesuffix("*")), None)
        case "use_as_clause":
            yield UseLeaf(_join(prefix, field_text(tree, "path")), field_text(tree, "alias"))
        case _:
            path = _join(prefix, text(tree))
            yield UseLeaf(path, path[-1])


def _split(path: str) -> Segments:
    return tuple(re.findall(r"[\w#]+", path))


def _join(prefix: Segments, path: str) -> Segments:
    """In a list, `self` is the prefix itself."""
    return prefix if prefix and path == "self" else prefix + _split(path)


def named_paths(item: Node) -> Iterator[Segments]:
    """Yields the paths in an item, outside its `use` declarations. A macro's last segment ends in `!`.

    It reads the item as a row of tokens, because the grammar gives a macro's arguments no structure.
    """
    for node in descendants(item):
        if node.type == "attribute":
            yield from (_split(path) for path in QUOTED_PATH.findall(text(node)))

    tokens = list(_tokens(item))
    local_names = _local_names(item)

    for index, token in enumerate(tokens):
        if token.type not in SEGMENT_TYPES or _is_declared_here(token):
            continue
        if index > 0 and tokens[index - 1].type in ("::", ".", "'"):
            continue

        path = _path_at(tokens, index)
        if len(path) > 1 or path[0] not in local_names:
            yield path


def _tokens(item: Node) -> Iterator[Node]:
    pending = [item]
    while pending:
        node = pending.pop()
        if node.type in ("use_declaration", "visibility_modifier") or node.is_extra:
            continue
        if node.child_count == 0:
            yield node
        pending.extend(reversed(node.children))


def _path_at(tokens: list[Node], index: int) -> Segments:
    def type_at(position: int) -> str:
        return tokens[position].type if position < len(tokens) else ""

    segments = [text(tokens[index]).replace("$crate", "crate")]
    while type_at(index + 1) == "::" and type_at(index + 2) in SEGMENT_TYPES:
        index += 2
        segments.append(text(tokens[index]))

    if type_at(index + 1) == "!":
        segments[-1] += "!"
    return tuple(segments)


def _is_declared_here(token: Node) -> bool:
    """Whether a token is the name in a declaration, and so refers to nothing."""
    parent = token.parent
    if parent is None or not parent.type.endswith(("_item", "enum_variant", "macro_definition")):
        return False
    return bool(parent.child_by_field_name("name") == token)


def _local_names(item: Node) -> set[str]:
    """Returns the variables that an item binds, which hide functions of the same name."""
    names: set[str] = set()
    for node in descendants(item):
        pattern = node if node.type == "closure_parameters" else node.child_by_field_name("pattern")
        if pattern is None:
            continue
        for part in descendants(pattern):
            if part.type in ("identifier", "shorthand_field_identifier") and text(part).islower():
                names.add(text(part))
    return names
