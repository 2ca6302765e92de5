"""Which file uses what from which, and the circles in that."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, order=True)
class Unit:
    """A file's ordinary code, or its test-only code.

    They count apart, so that tests may use whatever uses the file that they are in.
    """

    file: Path
    is_test: bool = False

    def __str__(self) -> str:
        return f"{self.file} (tests)" if self.is_test else str(self.file)


class ImportGraph:
    def __init__(self) -> None:
        self._items: dict[Unit, dict[Unit, set[str]]] = defaultdict(lambda: defaultdict(set))

    def add(self, user: Unit, definer: Unit, item: str) -> None:
        if user.file != definer.file:
            self._items[user][definer].add(item)

    def circles(self) -> list[list[Unit]]:
        """Returns each largest group of files in which every one leads to every other."""
        reach = {unit: self._reachable(unit) for unit in list(self._items)}
        groups: list[list[Unit]] = []
        for unit, reached in sorted(reach.items()):
            group = sorted(other for other in reached if unit in reach.get(other, ()))
            if group and group not in groups:
                groups.append(group)
        return groups

    def describe(self, circle: list[Unit]) -> str:
        lines = [f"These {len(circle)} files import each other in a circle:"]
        for user in circle:
            lines.append(f"  {user}")
            for definer, items in sorted(self._items[user].items()):
                if definer in circle:
                    lines.append(f"    uses {', '.join(sorted(items))} from {definer}")
        return "\n".join(lines)

    def _reachable(self, start: Unit) -> set[Unit]:
        reached: set[Unit] = set()
        pending = [start]
        while pending:
            new = self._items[pending.pop()].keys() - reached
            reached |= new
            pending.extend(new)
        return reached
