"""The best guess at what stands where a lost hunk stood. Only a report or a forced undo may rely on it."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

from agent_undo.patch.align import likely_pairs
from agent_undo.patch.document import Document
from agent_undo.patch.evidence import similar

_REACH = 20  # a neighbour further away than this says nothing about the place


class Region(NamedTuple):
    """Lines of the old version, the hunk among them, and the lines that now stand for them."""

    old: range
    new: range


class Regions:
    def __init__(self, old: Document, new: Document) -> None:
        self._old, self._new = _unindented(old), _unindented(new)
        self._pairs = dict(likely_pairs(self._old, self._new))
        self._survivors = list(self._pairs)
        self._related = any(self._old.keys[index] for index in self._survivors[1:-1])

    def find(self, span: range, reach: int = _REACH) -> Region | None:
        """What lies between the nearest surviving neighbours of the span."""
        top = self._survivors[bisect_left(self._survivors, span.start) - 1]
        bottom = self._survivors[bisect_left(self._survivors, span.stop)]
        old, new = range(top + 1, bottom), range(self._pairs[top] + 1, self._pairs[bottom])
        if intact := self._intact(span, old):
            return Region(span, intact)
        if max(span.start - old.start, old.stop - span.stop) > reach:
            return None
        region = self._narrow(span, old, new)
        return region if self._related or region.old == span else None

    def _intact(self, span: range, gap: range) -> range | None:
        """The hunk's own lines, if they all survive beside one of their neighbours."""
        start = self._pairs.get(span.start)
        if start is None or (gap.start != span.start and gap.stop != span.stop):
            return None
        place = range(start, start + len(span))
        return place if all(self._pairs.get(i) == j for i, j in zip(span, place)) else None

    def _narrow(self, span: range, old: range, new: range) -> Region:
        """Leaves out neighbours that were only retyped."""
        was, now = self._old.keys, self._new.keys
        while old.start < span.start and new and similar(was[old[0]], now[new[0]]):
            old, new = old[1:], new[1:]
        while old.stop > span.stop and new and similar(was[old[-1]], now[new[-1]]):
            old, new = old[:-1], new[:-1]
        if not self._related:
            return Region(old, new)
        if len(old) == len(new):
            start = new.start + span.start - old.start
            return Region(span, range(start, start + len(span)))
        return Region(old if new else span, new)


def _unindented(document: Document) -> Document:
    return Document.of(key.strip() for key in document.keys[1:-1])
