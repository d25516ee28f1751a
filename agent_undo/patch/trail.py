"""A change as hunks, and the trail that they leave through the later versions."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Union

from agent_undo.patch.align import Alignment
from agent_undo.patch.budget import Budget, TooLargeError
from agent_undo.patch.document import Document
from agent_undo.patch.follow import Found, find_again, follow, footprint
from agent_undo.patch.reason import Reason
from agent_undo.patch.text import is_text

_STEPS_PER_HUNK = 40


class Hunk(NamedTuple):
    """The lines that the change wrote, and the wanted lines that take their place."""

    after: range
    wanted: range

    def at(self, start: int) -> range:
        return range(start, start + len(self.after))


class TextChange(NamedTuple):
    after: Document
    wanted: Document
    hunks: list[Hunk]


class Lost(NamedTuple):
    """A hunk that does not stand in this version, and where it last did."""

    reason: Reason
    version: int
    found: Found
    footprint: list[bytes]


Position = Union[Found, Lost]


def trace(versions: Sequence[bytes], wanted: bytes) -> tuple[TextChange, list[list[Position]]]:
    """The change, and the position of each hunk in each version. May raise TooLargeError."""
    budget = Budget()
    change = change_between(Document(versions[0]), Document(wanted), budget)
    trail: list[list[Position]] = [[Found(hunk.after.start) for hunk in change.hunks]]
    seen = {versions[0]: trail[0]}
    walker = _Walker(versions, change, budget)
    for index, data in enumerate(versions[1:], 1):
        if data not in seen:  # when a version recurs, what happened in between does not matter
            seen[data] = walker.advance(trail[-1], index)
        trail.append(seen[data])
    return change, trail


def change_between(after: Document, wanted: Document, budget: Budget) -> TextChange:
    """Split a change into hunks.

    They lie between certain matches, so an edit that could slide covers all it could slide over.
    """
    return TextChange(after, wanted, [Hunk(*gap) for gap in Alignment(after, wanted, budget).differences()])


class _Walker:
    """Takes one step at a time, and keeps only the documents that the last step used."""

    def __init__(self, versions: Sequence[bytes], change: TextChange, budget: Budget) -> None:
        self._versions, self._hunks, self._budget = versions, change.hunks, budget
        self._kept: dict[bytes, Document] = {}
        self._in_use = {versions[0]: change.after}
        self._steps: dict[int, Alignment] = {}

    def advance(self, positions: list[Position], index: int) -> list[Position]:
        self._budget.add_version()
        self._budget.spend(_STEPS_PER_HUNK * len(self._hunks))
        self._kept, self._in_use, self._steps = self._in_use, {}, {}
        return [self._advance(hunk, position, index) for hunk, position in zip(self._hunks, positions)]

    def _advance(self, hunk: Hunk, position: Position, index: int) -> Position:
        if isinstance(position, Lost):
            return self._retry(hunk, position, index)
        step, span = self._step(index - 1, index), hunk.at(position.start)
        try:
            found = follow(step, span)
        except TooLargeError:
            found = Reason.TOO_LARGE
        if isinstance(found, Found):
            return Found(found.start, found.moved or position.moved)
        lines = footprint(span)
        return Lost(found, index - 1, position, step.old.keys[lines.start : lines.stop])

    def _retry(self, hunk: Hunk, lost: Lost, index: int) -> Position:
        with suppress(TooLargeError):
            if self._document(index).occurrences(lost.footprint, self._budget):
                step, span = self._step(lost.version, index), hunk.at(lost.found.start)
                if found := find_again(step, span, previous=self._document(index - 1)):
                    return Found(found.start, lost.found.moved)
        return lost

    def _step(self, source: int, target: int) -> Alignment:
        if source not in self._steps:
            self._steps[source] = Alignment(self._document(source), self._document(target), self._budget)
        return self._steps[source]

    def _document(self, index: int) -> Document:
        """A version's lines. A binary has none, so every hunk is lost in it."""
        data = self._versions[index]
        if data in self._kept:
            self._in_use[data] = self._kept.pop(data)
        elif data not in self._in_use:
            self._budget.spend(data.count(b"\n") // 2)
            self._in_use[data] = Document(data if is_text(data) else b"")
        return self._in_use[data]
