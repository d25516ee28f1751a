"""What a reference picks: some hunks of one part of an entry."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from agent_undo.store.lineage import Author
from agent_undo.store.records import Entry, Part, Piece, lead_of


@dataclass(frozen=True)
class Target:
    entry: Entry
    index: int
    hunks: frozenset[int]
    named: bool = False  # by itself, which is consent to its doubt
    pieces: frozenset[Piece] | None = None  # only these, of those hunks
    by_place: bool = False  # it was picked by its lines in the file
    session: str = ""  # only if it is another's

    @property
    def part(self) -> Part:
        return self.entry.parts[self.index]

    def ref(self, hunks: Iterable[int]) -> str:
        chosen = sorted(hunks)
        lead = lead_of(self.session) if self.session else ""
        if len(chosen) == len(self.part.hunks) and not ((self.named or self.by_place) and self.entry.is_edit):
            return lead + self.entry.ref(self.index)
        return " ".join(lead + self.entry.ref(self.index, hunk) for hunk in chosen)

    def without(self, hunks: frozenset[int]) -> Target:
        pieces = self.pieces and frozenset(piece for piece in self.pieces if piece.hunk not in hunks)
        return replace(self, hunks=self.hunks - hunks, pieces=pieces)

    def only(self, pieces: Iterable[Piece]) -> Target:
        chosen = frozenset(pieces)
        return replace(self, hunks=hunks_of(chosen), pieces=chosen)


def entry_of(ref: str) -> str:
    """The entry that a reference lies in."""
    return ref.partition(".")[0]


def hunks_of(pieces: Iterable[Piece]) -> frozenset[int]:
    return frozenset(piece.hunk for piece in pieces)


def hunk_ids(targets: Iterable[Target]) -> tuple[tuple[int, int], ...]:
    """Each hunk as the journals name it: its part's change id, and its index."""
    return tuple((target.part.change.id, index) for target in targets for index in sorted(target.hunks))


def of_author(author: Author, session: str) -> Target:
    """The author's whole part, as seen from this session."""
    other = "" if author.session == session else author.session
    return Target(author.entry, author.index, author.part.all_hunks, session=other)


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
