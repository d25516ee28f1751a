"""A line's past: the strokes that wrote it, what they replaced, and how one version's lines make the next."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import NamedTuple

from agent_undo.model import ABSENT, State
from agent_undo.patch.hunks import Edit
from agent_undo.store.lineage import Author
from agent_undo.store.records import Piece


@dataclass(frozen=True, eq=False)
class Stroke:
    """One of the smallest edits that a change of the agent's falls into."""

    author: Author
    hunk: int
    edit: Edit | None  # None for all of the hunk
    is_layout: bool = False  # a command formatted a line that the agent had not written

    @property
    def id(self) -> StrokeId:
        return self.author.part.change.id, Piece(self.hunk, self.edit)


Strokes = tuple[Stroke, ...]  # oldest first
StrokeId = tuple[int, Piece]  # with its part's change id


@dataclass(frozen=True, eq=False)
class Source:
    """The lines of an earlier version that some lines took the place of, or that were deleted."""

    stroke: Stroke | None  # None where someone else formatted them
    version: State
    numbers: Sequence[int]
    lines: Sequence[Line]
    deletions: Sequence[Source]  # all that lie under those lines


class Line(NamedTuple):
    writers: Strokes = ()  # of this line, and of those that it took the place of
    above: Strokes = ()  # those that deleted lines right above it, with the writers of these
    source: Source | None = None
    deleted: tuple[Source, ...] = ()  # right above it, and not written over or put back since


class Builder:
    """Makes the next version's lines from the last one's, edit by edit. No deletion is forgotten."""

    def __init__(self, was: list[Line], count: int, version: State = ABSENT) -> None:
        """The last version has at least `count` lines."""
        self._was, self._done = padded(was, count), 0
        self._version = version
        self._lines: list[Line] = []
        self._above: Strokes = ()  # for the next line
        self._deleted: tuple[Source, ...] = ()  # likewise

    def writers_at(self, lines: Iterable[int]) -> Strokes:
        return writers_of(self._was[line] for line in lines if line < len(self._was))

    def carried(self, lines: Iterable[int], is_moved: bool) -> Line:
        """The line that someone else made of these, by moving or else by formatting them."""
        numbers = [line for line in lines if line < len(self._was)]
        writers = self.writers_at(numbers)
        if not writers:
            return Line()
        source = self._was[numbers[0]].source if is_moved else self._source(None, numbers)
        return Line(writers, source=source)

    def replace(self, edit: Edit, strokes: Strokes) -> None:
        """Make an edit of the agent's, which inherits from the lines that it takes."""
        writers = (*self.writers_at(edit.old_lines), *strokes)
        source = self._source(strokes[-1] if strokes else None, edit.old_lines)
        self._skip(edit)
        if not edit.new_count:
            self._above = each_once(self._above, writers)
            self._deleted += (source,)
        self._add([Line(writers, source=source)] * edit.new_count)

    def lay_out(self, stroke: Stroke, kin: Sequence[Iterable[int]]) -> None:
        """Make an edit of the agent's that only formats. Each line keeps the writers of its `kin`."""
        edit = edit_of(stroke)
        source = self._source(stroke, edit.old_lines)
        self._skip(edit)
        self._add([Line(self.writers_at(lines) or (stroke,), source=source) for lines in kin])

    def swap(self, edit: Edit, lines: list[Line], put_back: Collection[Source] = ()) -> None:
        """Make an edit of someone else's."""
        gone = self._skip(edit)
        around = (*self._lines[-1:], *self._was[self._done : self._done + 1])
        is_carried = any(line.source for line in lines)
        standing = (line.source for line in (gone if is_carried else around))
        deleted = deletions_under(gone, standing)
        self._deleted += tuple(source for source in deleted if source not in put_back)
        below = self._was[self._done].deleted if put_back and self._done < len(self._was) else ()
        if any(source in put_back for source in below):
            # What was deleted above the lines that return stays above them.
            above = tuple(takewhile(lambda source: source not in put_back, below))
            left = tuple(source for source in below[len(above) :] if source not in put_back)
            self._deleted += above
            self._was = [*self._was]
            self._was[self._done] = self._was[self._done]._replace(deleted=left)
        self._add(lines)

    def finished(self) -> list[Line]:
        self._add(self._was[self._done :])
        return self._lines

    def _source(self, stroke: Stroke | None, numbers: Sequence[int]) -> Source:
        lines = [self._was[each] for each in numbers]
        return Source(stroke, self._version, numbers, lines, deletions_under(lines))

    def _skip(self, edit: Edit) -> list[Line]:
        """Go past the edit's old lines, and return them."""
        self._add(self._was[self._done : edit.old_start])
        self._done = edit.old_start + edit.old_count
        gone = self._was[edit.old_start : self._done]
        self._above = each_once(self._above, *(line.above for line in gone))
        return gone

    def _add(self, lines: list[Line]) -> None:
        if lines and (self._above or self._deleted):
            first = lines[0]
            lines[0] = first._replace(
                above=each_once(self._above, first.above), deleted=(*self._deleted, *first.deleted)
            )
            self._above = self._deleted = ()
        self._lines += lines


def deletions_under(lines: Sequence[Line], standing: Iterable[Source | None] = ()) -> list[Source]:
    """The deletions above these lines, and above those that they replaced, in order.

    Nothing is taken from behind the `standing` sources, which other lines still lead to.
    """
    found: list[Source] = []
    seen = set(standing)
    for line in lines:
        found += line.deleted
        if line.source and line.source not in seen:
            seen.add(line.source)
            found += line.source.deletions
    return found


def edit_of(stroke: Stroke) -> Edit:
    assert stroke.edit
    return stroke.edit


def padded(lines: list[Line], count: int) -> list[Line]:
    """At least as many as a file of `count` lines has. Some are lacking where a version is not stored."""
    return lines if len(lines) > count else lines + [Line()] * (count + 1 - len(lines))


def writers_of(lines: Iterable[Line]) -> Strokes:
    groups = [line.writers for line in lines]
    if len(groups) == 1:
        return groups[0]
    return tuple(sorted(each_once(*groups), key=lambda each: each.author.part.change.id))


def each_once(*groups: Strokes) -> Strokes:
    return tuple(dict.fromkeys(chain(*groups)))
