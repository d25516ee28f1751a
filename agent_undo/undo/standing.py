"""Which hunks are in the files now, and the flips that would change that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Optional

from agent_undo.model import Change, State
from agent_undo.store.history import Steps
from agent_undo.store.records import Entry, Move, Part
from agent_undo.undo.plan import Flip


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


class Standing:
    def __init__(self, steps: Steps, entries: Iterable[Entry], now: Callable[[str], State | None]) -> None:
        self.steps = steps
        # Put back behind our back. Where we have flipped a part ourselves, the steps know better.
        flipped = {part for part, _ in steps.flips}
        self.reverted = _reverted((part.change for entry in entries for part in entry.parts), now) - flipped

    def undone(self, part: Part) -> frozenset[int]:
        return part.all_hunks if part.change.id in self.reverted else self.steps.undone(part)

    def flips(self, target: Target, applies: bool) -> list[Flip]:
        """For those of the target's hunks that are not that way already."""
        part, undone = target.part, self.undone(target.part)
        by_origin: dict[int, tuple[Move | None, set[int]]] = {}
        for index in target.hunks & undone if applies else target.hunks - undone:
            history = self.steps.flips.get((part.change.id, index))
            move = history[-1][0] if history else None
            by_origin.setdefault(move.change.id if move else 0, (move, set()))[1].add(index)
        flips = []
        applied = part.all_hunks - undone
        for _, (move, hunks) in sorted(by_origin.items(), reverse=True):
            origin = move.change if move else _inverse(part.change) if applies else part.change
            whole = len(hunks) == len(move.hunks if move else part.hunks)
            flips.append(Flip(origin, target.ref(hunks), part, frozenset(hunks), applies, whole, applied))
            applied ^= hunks
        return flips


def _inverse(change: Change) -> Change:
    """What someone else must have done. The id sorts these last, and the oldest change first."""
    if change.source:
        return replace(change, id=-change.id, path=change.source, source=change.path)
    return replace(change, id=-change.id, before=change.after, after=change.before)


_Pile = Optional[tuple[int, "_Pile"]]  # a file's live changes, newest on top


def _reverted(changes: Iterable[Change], now: Callable[[str], State | None]) -> set[int]:
    """When a file jumps to a state that it had before, it has the changes that it had then."""
    by_path: dict[str, list[Change]] = defaultdict(list)
    for change in sorted(changes, key=lambda change: change.id):
        for side in change.by_path():
            by_path[side.path].append(side)
    reverted, alive = set[int](), set[int]()
    for path, chain in by_path.items():
        piles: dict[tuple[str, int] | None, _Pile] = {}
        pile: _Pile = None
        for change in chain:
            pile = piles.setdefault(_key(change.before), pile) if change.before.known else pile
            pile = piles[_key(change.after)] = (change.id, pile)
        state = now(path)
        pile = piles.get(_key(state), pile) if state and state.known else pile
        reverted.update(change.id for change in chain)
        while pile:
            alive.add(pile[0])
            pile = pile[1]
    return reverted - alive


def _key(state: State) -> tuple[str, int] | None:
    return (state.blob, state.mode) if state.known else None
