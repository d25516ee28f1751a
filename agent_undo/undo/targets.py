"""What a reference picks: some hunks of one part of an entry."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from agent_undo.store.records import Entry, Part


@dataclass(frozen=True)
class Target:
    entry: Entry
    index: int
    hunks: frozenset[int]
    named: bool = False  # by itself, which is consent to its doubt

    @property
    def part(self) -> Part:
        return self.entry.parts[self.index]

    def ref(self, hunks: Iterable[int]) -> str:
        chosen = sorted(hunks)
        if len(chosen) == len(self.part.hunks) and not (self.named and self.entry.is_edit):
            return self.entry.ref(self.index)
        return " ".join(self.entry.ref(self.index, hunk) for hunk in chosen)


def whole_parts(entries: Iterable[Entry]) -> list[Target]:
    return [
        Target(entry, index, part.all_hunks) for entry in entries for index, part in enumerate(entry.parts)
    ]


def by_change(entries: Iterable[Entry]) -> dict[int, Target]:
    """Each part by its change's id. A change that overlapping calls share goes by the first of them."""
    found: dict[int, Target] = {}
    for target in whole_parts(entries):
        found.setdefault(target.part.change.id, target)
    return found


def paths_of(parts: Iterable[Part]) -> set[str]:
    return {path for part in parts for path in part.change.paths}


def paths_in(entries: Iterable[Entry]) -> set[str]:
    return paths_of(part for entry in entries for part in entry.parts)
