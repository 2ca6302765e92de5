"""Reads a Rust crate into a tree of modules: what each declares, and which paths it names."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from import_graph import Unit
from rust_paths import Segments, named_paths, use_leaves
from syntax_tree import Node, SourceError, descendants, field_text, normalized, parse, text

TEST_ONLY = re.compile(r"#!?\[cfg\((test\)|all\(test,)")
PATH_ATTRIBUTE = re.compile(r'#\[path = "(.+)"\]')


@dataclass(frozen=True)
class Item:
    """Anything with a name, other than a module."""

    name: str
    unit: Unit


@dataclass(frozen=True)
class Declaration:
    """What a name in a module stands for. A `use` gives a path, which is relative to that module."""

    target: "Item | Module | Segments"
    is_public: bool


@dataclass(frozen=True)
class Reference:
    user: Unit
    path: Segments


@dataclass(eq=False)
class Module:
    unit: Unit
    # Where the files of its child modules are.
    folder: Path
    parent: "Module | None" = None
    children: list["Module"] = field(default_factory=list)
    # One name can be a module, a function and a macro at once. A macro's name ends in `!`.
    names: dict[str, list[Declaration]] = field(default_factory=lambda: defaultdict(list))
    globs: list[Declaration] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)
    # Whether it calls a macro outside any function, which may declare names that cannot be seen.
    has_generated_items: bool = False

    def ancestry(self) -> list["Module"]:
        """Returns this module and those that it is in, with the crate's root last."""
        return [self, *self.parent.ancestry()] if self.parent else [self]

    def subtree(self) -> list["Module"]:
        return [self, *(module for child in self.children for module in child.subtree())]


def read_crate(root_file: Path) -> Module:
    root = Module(Unit(root_file), root_file.parent)
    _read_body(root, parse(root_file))
    return root


def _read_body(module: Module, body: Node) -> None:
    attributes: list[Node] = []
    for node in body.named_children:
        if node.type == "attribute_item":
            attributes.append(node)
        elif node.type == "inner_attribute_item" and TEST_ONLY.match(text(node)):
            module.unit = Unit(module.unit.file, is_test=True)
        elif not node.is_extra:
            _read_item(module, node, attributes)
            attributes = []


def _read_item(module: Module, item: Node, attributes: list[Node]) -> None:
    attribute_texts = [text(attribute) for attribute in attributes]
    is_test = module.unit.is_test or any(TEST_ONLY.match(attribute) for attribute in attribute_texts)
    unit = Unit(module.unit.file, is_test)
    name = field_text(item, "name")

    if item.type == "mod_item":
        child = _read_module(module, item, unit, attribute_texts)
        module.children.append(child)
        module.names[name].append(Declaration(child, _is_public(item)))
        return

    if item.type == "macro_definition":
        macro = Declaration(Item(f"{name}!", unit), is_public=True)
        module.names[f"{name}!"].append(macro)
        if "#[macro_export]" in attribute_texts:
            module.ancestry()[-1].names[f"{name}!"].append(macro)
    elif item.type in ("macro_invocation", "expression_statement"):
        module.has_generated_items = True
    elif name:
        module.names[name].append(Declaration(Item(name, unit), _is_public(item)))

    # A `use` within a function is taken as the whole module's.
    for node in descendants(item):
        if node.type == "use_declaration":
            _read_use(module, node, unit)
    for node in [*attributes, item]:
        module.references.extend(Reference(unit, path) for path in named_paths(node))


def _read_use(module: Module, declaration: Node, unit: Unit) -> None:
    is_public = _is_public(declaration)
    for leaf in use_leaves(declaration.named_children[-1]):
        if leaf.name is None:
            module.globs.append(Declaration(leaf.path, is_public))
        else:
            module.names[leaf.name].append(Declaration(leaf.path, is_public))
            macro_path = (*leaf.path[:-1], f"{leaf.path[-1]}!")
            module.names[f"{leaf.name}!"].append(Declaration(macro_path, is_public))

        # A re-export counts only where the name is then used.
        if not is_public:
            module.references.append(Reference(unit, leaf.path))


def _read_module(parent: Module, item: Node, unit: Unit, attributes: list[str]) -> Module:
    name = field_text(item, "name").removeprefix("r#")
    folder = parent.folder / name

    body = item.child_by_field_name("body")
    if body is None:
        file = _explicit_file(unit.file, attributes)
        if file is None:
            file = _conventional_file(unit.file, folder)
        else:
            folder = file.parent
        unit = Unit(file, unit.is_test)
        body = parse(file)

    module = Module(unit, folder, parent)
    _read_body(module, body)
    return module


def _explicit_file(declared_in: Path, attributes: list[str]) -> Path | None:
    for attribute in attributes:
        if found := PATH_ATTRIBUTE.fullmatch(attribute):
            return normalized(declared_in.parent / found[1])
    return None


def _conventional_file(declared_in: Path, folder: Path) -> Path:
    for file in (folder.with_suffix(".rs"), folder / "mod.rs"):
        if file.is_file():
            return file
    raise SourceError(f"{declared_in}: the module {folder.name} has no file")


def _is_public(item: Node) -> bool:
    return any(child.type == "visibility_modifier" for child in item.children)
