"""Follows each path that a Rust file names, through re-exports and globs, to the file that defines the item.

`mod x;` and `pub use` alone import nothing. Method calls are not followed, since that takes types.
Paths into other crates are not followed either: Cargo refuses circles between crates.
"""

from pathlib import Path

from import_graph import ImportGraph
from rust_modules import Declaration, Item, Module, read_crate
from rust_paths import Segments

Target = Item | Module
# The look-ups that are under way. Globs can lead in a circle, and `use a::a` leads to itself.
Pending = frozenset[tuple[Module, str, Declaration]]


def add_rust_imports(graph: ImportGraph, files: list[Path]) -> None:
    reached: set[Path] = set()
    for file in sorted(files, key=_roots_first):
        # A file that is no other's module is the root of a crate.
        if file in reached:
            continue
        for module in read_crate(file).subtree():
            reached.add(module.unit.file)
            _add_references(graph, module)


def _roots_first(file: Path) -> tuple[int, bool, Path]:
    is_usual_root = file.name in ("lib.rs", "main.rs")
    return len(file.parts), not is_usual_root, file


def _add_references(graph: ImportGraph, module: Module) -> None:
    for reference in set(module.references):
        for target in _resolve(module, reference.path, frozenset()):
            if isinstance(target, Item):
                graph.add(reference.user, target.unit, target.name)


def _resolve(scope: Module, path: Segments, pending: Pending) -> list[Target]:
    """Returns what a path means in `scope`. It ends at the first item, so `Enum::Variant` is the enum."""
    if len(path) == 1 and path[0].endswith("!"):
        # A macro is also in scope in the modules below the one that defines it.
        return [found for module in scope.ancestry() for found in _look_up(module, path[0], scope, pending)]

    targets: list[Target] = [scope]
    for index, segment in enumerate(path):
        modules = [target for target in targets if isinstance(target, Module)]
        if not modules:
            break

        module = modules[0]
        targets = _look_up(module, segment, scope, pending)
        if not targets and index > 0 and module.has_generated_items and segment not in module.names:
            targets = [Item(segment, module.unit)]
    return targets


def _look_up(module: Module, name: str, viewer: Module, pending: Pending) -> list[Target]:
    """Returns what a name means in `module`, as far as `viewer` may see it."""
    match name:
        case "crate":
            return [module.ancestry()[-1]]
        case "self":
            return [module]
        case "super":
            return [module.parent] if module.parent else []

    sees_private = module in viewer.ancestry()

    def usable(declarations: list[Declaration]) -> list[Declaration]:
        visible = [declaration for declaration in declarations if declaration.is_public or sees_private]
        return [declaration for declaration in visible if (module, name, declaration) not in pending]

    def follow(declaration: Declaration) -> list[Target]:
        if isinstance(declaration.target, tuple):
            return _resolve(module, declaration.target, pending | {(module, name, declaration)})
        return [declaration.target]

    if declarations := usable(module.names.get(name, [])):
        return [target for declaration in declarations for target in follow(declaration)]

    found: list[Target] = []
    for glob in usable(module.globs):
        for source in follow(glob):
            if isinstance(source, Module):
                found += _look_up(source, name, module, pending | {(module, name, glob)})
    return found
