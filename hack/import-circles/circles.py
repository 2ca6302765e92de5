"""Fails if source files import each other in a circle. `hack/lint imports` runs it.

Usage: circles.py FILE…

It takes every Rust file of a crate, and TypeScript files. Any other file is ignored.
"""

import sys
from pathlib import Path

from import_graph import ImportGraph
from rust_imports import add_rust_imports
from syntax_tree import SourceError
from typescript_imports import add_typescript_imports


def check(files: list[Path]) -> list[str]:
    """Returns a description of each circle."""
    graph = ImportGraph()
    add_rust_imports(graph, [file for file in files if file.suffix == ".rs"])
    add_typescript_imports(graph, [file for file in files if file.suffix in (".ts", ".tsx")])
    return [graph.describe(circle) for circle in graph.circles()]


def main(arguments: list[str]) -> int:
    if not arguments:
        print(__doc__, file=sys.stderr)
        return 2

    try:
        circles = check([Path(argument) for argument in arguments])
    except (SourceError, OSError) as error:
        print(error, file=sys.stderr)
        return 2

    for circle in circles:
        print(circle, end="\n\n")
    return 1 if circles else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
