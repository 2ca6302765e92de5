"""Finds TypeScript's relative imports. Those of types, re-exports and `import()` all count."""

from pathlib import Path

from import_graph import ImportGraph, Unit
from syntax_tree import Node, descendants, field_text, normalized, parse, text

# What may follow the path in an import, to give the file's.
ENDINGS = ("", ".ts", ".tsx", "/index.ts", "/index.tsx")


def add_typescript_imports(graph: ImportGraph, files: list[Path]) -> None:
    known = set(files)
    for file in files:
        for node in descendants(parse(file)):
            target = _find_file(file.parent, _specifier(node), known)
            if target is None:
                continue
            for name in _imported_names(node):
                graph.add(Unit(file), Unit(target), name)


def _specifier(node: Node) -> str:
    """Returns what a node imports from, which is empty if it is not an import."""
    if node.type in ("import_statement", "export_statement"):
        return field_text(node, "source").strip("'\"")
    if node.type == "call_expression" and field_text(node, "function") == "import":
        return field_text(node, "arguments").strip("()'\"` \n")
    return ""


def _find_file(folder: Path, specifier: str, known: set[Path]) -> Path | None:
    if not specifier.startswith("."):
        return None

    # An import may name the file that the compiler will write.
    stem = normalized(folder / specifier.removesuffix(".js"))
    for ending in ENDINGS:
        candidate = Path(f"{stem}{ending}")
        if candidate in known:
            return candidate
    return None


def _imported_names(statement: Node) -> list[str]:
    specifiers = ("import_specifier", "export_specifier")
    names = [text(node.named_children[0]) for node in descendants(statement) if node.type in specifiers]
    return names or ["the module"]
