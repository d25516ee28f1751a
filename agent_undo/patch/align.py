"""Which lines of one version are which lines of another: for certain, or as a good guess."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from operator import eq

from agent_undo.patch.budget import Budget
from agent_undo.patch.document import Document
from agent_undo.patch.subsequence import Pair, certain, common, equal_ends, increasing, shared

_STRIDE = 32  # anchors whose lines share one window
_MARGIN = 8  # anchors that the window takes in beyond those
_TILE = 2000  # the most lines that a guess compares at once


def anchors(old: Document, new: Document) -> tuple[list[int], list[int]]:
    """The longest in-order chain of lines that are unique in both versions, from START to END."""
    found = list(map(new.unique.get, old.unique))
    # START has the index 0, and drops out along with the lines that were not found.
    return increasing([0, *compress(old.unique.values(), found)], [0, *filter(None, found)])


class Alignment:
    """The certain matches of two versions, worked out only around the lines asked for."""

    def __init__(self, old: Document, new: Document, budget: Budget) -> None:
        self.old, self.new, self.budget = old, new, budget
        self._matches: dict[tuple[Pair, Pair], dict[int, int]] = {}

    def match(self, index: int) -> int | None:
        """Where every shortest diff puts this line of the old version, if they agree."""
        rows, _ = self._anchors
        return self._matches_near((bisect_right(rows, index) - 1) // _STRIDE * _STRIDE)(index)

    def differences(self) -> Iterator[tuple[range, range]]:
        """The stretches that lie between certain matches, on each side."""
        rows, columns = self._anchors
        top = left = 0
        for first in range(0, len(rows), _STRIDE):
            stop = rows[first + _STRIDE] if first + _STRIDE < len(rows) else len(self.old.keys)
            if (top, left) == (rows[first], columns[first]) and eq(*self._sides(self._window(first))):
                top, left = stop, left + stop - top
                continue
            match = self._matches_near(first)
            for row in range(rows[first], stop):
                column = match(row)
                if column is not None and column >= left:  # two windows may disagree
                    if top < row or left < column:
                        yield range(top, row), range(left, column)
                    top, left = row + 1, column + 1

    def _matches_near(self, first: int) -> Callable[[int], int | None]:
        window = self._window(first)
        if window not in self._matches:
            (top, left), (a, b) = window[0], self._sides(window)
            self.budget.spend((len(a) + len(b)) // 2)
            self._matches[window] = {top + i: left + j for i, j in certain(a, b, self.budget).items()}
        return self._matches[window].get

    def _window(self, first: int) -> tuple[Pair, Pair]:
        """The two anchors that bound the window of the stride that starts at this one."""
        rows, columns = self._anchors
        low, high = max(first - _MARGIN, 0), min(first + _STRIDE + _MARGIN, len(rows) - 1)
        return (rows[low], columns[low]), (rows[high], columns[high])

    def _sides(self, window: tuple[Pair, Pair]) -> tuple[list[bytes], list[bytes]]:
        (top, left), (bottom, right) = window
        return self.old.keys[top : bottom + 1], self.new.keys[left : right + 1]

    @cached_property
    def _anchors(self) -> tuple[list[int], list[int]]:
        self.budget.spend(len(self.new.keys))
        return anchors(self.old, self.new)


def likely_pairs(old: Document, new: Document) -> Iterator[Pair]:
    """One good diff, in about linear time: the anchors, and a common subsequence between each two."""
    top = left = 0
    for row, column in zip(*anchors(old, new)):
        if top < row and left < column:
            for i, j in _fill(old.keys[top:row], new.keys[left:column]):
                yield top + i, left + j
        yield row, column
        top, left = row + 1, column + 1


def gaps(pairs: Iterable[Pair]) -> Iterator[tuple[range, range]]:
    """The stretches that lie between matched lines, on each side."""
    top = left = 0
    for row, column in pairs:
        if top < row or left < column:
            yield range(top, row), range(left, column)
        top, left = row + 1, column + 1


def _fill(a: Sequence[bytes], b: Sequence[bytes]) -> Iterator[Pair]:
    head, tail = equal_ends(a, b)
    bottom, right = len(a) - tail, len(b) - tail
    yield from zip(range(head), range(head))
    if head < bottom and head < right:
        a_core, b_core = a[head:bottom], b[head:right]
        rows, columns = shared(a_core, b_core), shared(b_core, a_core)
        for i, j in _tile_by_tile([a_core[i] for i in rows], [b_core[j] for j in columns]):
            yield head + rows[i], head + columns[j]
    yield from zip(range(bottom, len(a)), range(right, len(b)))


def _tile_by_tile(a: Sequence[bytes], b: Sequence[bytes]) -> Iterator[Pair]:
    top = left = 0
    while top < len(a) and left < len(b):
        pairs = common(a[top : top + _TILE], b[left : left + _TILE])
        last = max(len(a) - top, len(b) - left) <= _TILE
        # The far half of a tile is bent towards its corner, so the next tile does it again.
        kept = pairs if last else [pair for pair in pairs if max(pair) < _TILE // 2] or pairs[:1]
        yield from ((top + i, left + j) for i, j in kept)
        if last:
            return
        i, j = kept[-1] if kept else (0, 0)
        if max(i, j) < _TILE // 4:  # hardly a match here: skip on, or the work would not be linear
            i, j = max(i, _TILE // 4), max(j, _TILE // 4)
        top, left = top + i + 1, left + j + 1
