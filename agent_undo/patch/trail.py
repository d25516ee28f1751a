"""A change as hunks, and the trail that they leave through the later versions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Union

from agent_undo.patch.align import Alignment
from agent_undo.patch.budget import Budget, TooLargeError
from agent_undo.patch.document import Document
from agent_undo.patch.follow import Found, find_again, follow
from agent_undo.patch.reason import Reason
from agent_undo.patch.text import is_text

_STEPS_PER_HUNK = 40


class Hunk(NamedTuple):
    """The lines that the change wrote, and the wanted lines that take their place."""

    after: range
    wanted: range

    def at(self, start: int) -> range:
        return range(start, start + len(self.after))


class Change(NamedTuple):
    after: Document
    wanted: Document
    hunks: list[Hunk]


class Lost(NamedTuple):
    """A hunk that does not stand in this version, and where it last did."""

    reason: Reason
    version: int
    found: Found


Position = Union[Found, Lost]


def trace(versions: Sequence[bytes], wanted: bytes) -> tuple[Change, list[list[Position]]]:
    """The change, and the position of each hunk in each version. May raise TooLargeError."""
    budget = Budget()
    change = _change(Document(versions[0]), Document(wanted), budget)
    trail: list[list[Position]] = [[Found(hunk.after.start) for hunk in change.hunks]]
    seen = {versions[0]: trail[0]}
    walker = _Walker(versions, change, budget)
    for index, data in enumerate(versions[1:], 1):
        if data not in seen:  # when a version recurs, what happened in between does not matter
            seen[data] = walker.advance(trail[-1], index)
        trail.append(seen[data])
    return change, trail


def _change(after: Document, wanted: Document, budget: Budget) -> Change:
    """Hunks lie between certain matches, so an edit that could slide covers all it could slide over."""
    return Change(after, wanted, [Hunk(*gap) for gap in Alignment(after, wanted, budget).differences()])


class _Walker:
    """Takes one step at a time, and keeps only the documents that the last step used."""

    def __init__(self, versions: Sequence[bytes], change: Change, budget: Budget) -> None:
        self._versions, self._hunks, self._budget = versions, change.hunks, budget
        self._after = change.after
        self._documents = {versions[0]: change.after}
        self._steps: dict[int, Alignment] = {}

    def advance(self, positions: list[Position], index: int) -> list[Position]:
        data = self._versions[index]
        self._budget.add_version()
        self._budget.spend(_STEPS_PER_HUNK * len(self._hunks) + data.count(b"\n") // 2)
        if not is_text(data):
            return [_lose(position, Reason.BINARY, index) for position in positions]
        new = Document(data)
        advanced = [self._advance(hunk, at, index, new) for hunk, at in zip(self._hunks, positions)]
        self._documents = {self._versions[source]: step.old for source, step in self._steps.items()}
        self._documents[data] = new
        self._steps = {}
        return advanced

    def _advance(self, hunk: Hunk, position: Position, index: int, new: Document) -> Position:
        try:
            if isinstance(position, Lost):
                return self._retry(hunk, position, new)
            found = follow(self._step(index - 1, new), hunk.at(position.start))
        except TooLargeError:
            return _lose(position, Reason.TOO_LARGE, index)
        if isinstance(found, Reason):
            return _lose(position, found, index)
        return Found(found.start, found.moved or position.moved)

    def _retry(self, hunk: Hunk, lost: Lost, new: Document) -> Position:
        if not all(self._after.keys[index] in new.counts for index in hunk.after):
            return lost
        found = find_again(self._step(lost.version, new), hunk.at(lost.found.start))
        return Found(found.start, lost.found.moved) if found else lost

    def _step(self, source: int, new: Document) -> Alignment:
        if source not in self._steps:
            data = self._versions[source]
            if data not in self._documents:
                self._budget.spend(data.count(b"\n"))
            self._steps[source] = Alignment(self._documents.get(data) or Document(data), new, self._budget)
        return self._steps[source]


def _lose(position: Position, reason: Reason, index: int) -> Lost:
    return position if isinstance(position, Lost) else Lost(reason, index - 1, position)
