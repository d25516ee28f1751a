"""Which hunks are in the files now, and the flips that would change that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Optional

from agent_undo.model import Change, State
from agent_undo.store.history import HunkId, Steps
from agent_undo.store.records import Entry, Move, Part, Verb
from agent_undo.undo.plan import Revert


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
    """A change that overlapping calls share is one change, and goes by the first of them."""
    found: dict[int, Target] = {}
    for target in whole_parts(entries):
        found.setdefault(target.part.change.id, target)
    return found


class UndoState:
    """The journals say what was done; the files say which of it someone has erased since."""

    def __init__(
        self,
        steps: Steps,
        entries: Iterable[Entry] = (),
        now: Callable[[str], State | None] = lambda path: None,
        outside: Iterable[Change] = (),
    ) -> None:
        self.steps = steps
        changes = {part.change.id: part.change for entry in entries for part in entry.parts}
        # A recovered file is a jump to an old state, like one made outside.
        recoveries = {step.id for step in steps.done if step.verb is Verb.RECOVER}
        for step in steps.done:
            if step.id not in recoveries and step.redoes not in recoveries:
                changes.update((move.change.id, move.change) for move in step.moves)
        self._erased = _erased(changes, {change.id: change for change in outside}, now)
        self._moved = {part for part, _ in steps.moves_of}
        # The parts that were put back outside agent-undo.
        self.reverted_outside = self._erased - self._moved
        self.reverted_outside.update(
            h[0] for h in steps.moves_of if steps.is_applied(h) and not self.is_applied(h)
        )

    def is_applied(self, hunk: HunkId) -> bool:
        move = self._last_move(hunk)
        return move.applies if move else hunk[0] not in self._erased

    def is_untouched(self, part: Part) -> bool:
        return part.change.id not in self._moved and part.change.id not in self._erased

    def undone(self, part: Part) -> frozenset[int]:
        own = part.change.id
        if own not in self._moved:
            return part.all_hunks if own in self._erased else frozenset()
        return frozenset(index for index in part.all_hunks if not self.is_applied((own, index)))

    def _last_move(self, hunk: HunkId) -> Move | None:
        """A forced move and its reversal cancel: the lines that the reversal returned are not the agent's."""
        moves: list[Move] = []
        for move, _ in self.steps.moves_of.get(hunk, ()):
            if move.change.id in self._erased:
                continue
            if moves and moves[-1].forced and move.reverses == moves[-1].change.id and not move.forced:
                moves.pop()
            else:
                moves.append(move)
        return moves[-1] if moves else None

    def reverts_for(self, target: Target, applies: bool) -> list[Revert]:
        """For those of the target's hunks that are not that way already."""
        part, undone = target.part, self.undone(target.part)
        by_origin: dict[int, tuple[Move | None, set[int]]] = {}
        for index in target.hunks & undone if applies else target.hunks - undone:
            move = self._last_move((part.change.id, index))
            by_origin.setdefault(move.change.id if move else 0, (move, set()))[1].add(index)
        for move, hunks in by_origin.values():
            if move and move.forced:
                hunks.update(index for index in move.hunks if self._last_move((move.part, index)) is move)
        reverts = []
        applied = part.all_hunks - undone
        for _, (move, hunks) in sorted(by_origin.items(), reverse=True):
            origin = move.change if move else _inverse(part.change) if applies else part.change
            whole = len(hunks) == len(move.hunks if move else part.hunks)
            reverts.append(Revert(origin, target.ref(hunks), part, frozenset(hunks), applies, whole, applied))
            applied ^= hunks
        return reverts


def _inverse(change: Change) -> Change:
    """What someone else must have done. The id sorts these last, and the oldest change first."""
    if change.source:
        return replace(change, id=-change.id, path=change.source, source=change.path)
    return replace(change, id=-change.id, before=change.after, after=change.before)


_Pile = Optional[tuple[int, "_Pile"]]  # a file's live changes, newest on top


def _erased(
    changes: Mapping[int, Change], outside: Mapping[int, Change], now: Callable[[str], State | None]
) -> set[int]:
    """When a file jumps to a state that it had before, it has the changes that it had then."""
    by_path: dict[str, list[Change]] = defaultdict(list)
    for _, change in sorted({**outside, **changes}.items()):
        for side in change.by_path():
            by_path[side.path].append(side)
    alive = set[int]()
    for path, chain in by_path.items():
        piles: dict[tuple[str, int] | None, _Pile] = {}
        pile: _Pile = None
        for change in chain:
            pile = piles.setdefault(_key(change.before), pile) if change.before.known else pile
            if change.id in changes:
                pile = piles[_key(change.after)] = (change.id, pile)
            else:
                pile = piles.setdefault(_key(change.after), pile)
        state = now(path)
        pile = piles.get(_key(state), pile) if state and state.known else pile
        while pile:
            alive.add(pile[0])
            pile = pile[1]
    return changes.keys() - alive


def _key(state: State) -> tuple[str, int] | None:
    return (state.blob, state.mode) if state.known else None
