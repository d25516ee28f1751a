"""Which of the agent's changes made each line of a file as it stands now. `blame` and places both ask."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat, takewhile
from typing import NamedTuple

from agent_undo.model import ABSENT, State
from agent_undo.patch import kinship, text
from agent_undo.patch.hunks import Edit, compare, cut
from agent_undo.patch.languages import language_of
from agent_undo.patch.pairing import atoms, bom_handover
from agent_undo.store.lineage import Author, Link
from agent_undo.store.objects import Damaged, Objects
from agent_undo.store.records import Piece

_LINE_ENDING = re.compile(rb"\r?\n")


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


class Line(NamedTuple):
    writers: Strokes = ()  # of this line, and of those that it took the place of
    above: Strokes = ()  # those that deleted lines right above it, with the writers of these
    source: Source | None = None
    deleted: tuple[Source, ...] = ()  # right above it, and not written over or put back since


class Replay:
    def __init__(self, objects: Objects, now: State, data: bytes) -> None:
        self._objects, self._now, self._data = objects, now, data
        self._state = ABSENT
        self.path = ""
        self._lines = [Line()]
        self._split: tuple[str, list[bytes]] = "", []  # the version that `text_of` read last
        self._ending = b""  # the one that someone else has given all of the lines

    def run(self, links: Sequence[Link]) -> list[Line]:
        """One for each line of the file as it stands, and one more for its end."""
        taken_back = {link.move.reverses for link in links if link.move}
        taken_back.update(part for link in links if link.move for part, _ in link.move.takes)
        put_in_again = {link.move.part for link in links if link.move and link.move.applies}
        saved: dict[int, tuple[State, list[Line]]] = {}
        written: dict[int, tuple[State, list[Line]]] = {}
        for link in links:
            change = link.change
            self.path = change.path
            self._follow(change.before)
            if change.id in taken_back:
                saved[change.id] = self._state, self._lines
            if link.author and link.author.part.edits:
                self._state, self._lines = change.after, self.written_by(link.author, self._lines)
                if change.id in put_in_again:
                    written[change.id] = self._state, self._lines
            elif move := link.move:
                # What was put back outside has no move of ours to reverse.
                source = written if move.applies and move.reverses == move.part else saved
                origins = sorted({move.reverses, *(part for part, _ in move.takes)}, reverse=True)
                is_redo = move.applies or move.reverses != move.part
                self._follow(change.after, [source[each] for each in origins if each in source], is_redo)
            else:
                self._follow(change.after)
        self._follow(self._now)
        return _padded(self._lines, len(text.split(self.read(self._now))))

    def written_by(self, author: Author, was: list[Line]) -> list[Line]:
        """The lines after a change of the agent's."""
        part = author.part
        first, last = part.edits[0], part.edits[-1]
        is_plain = first == last and first.old_count * first.new_count <= 1 and author.entry.is_edit
        before, after = (b"", b"") if is_plain else map(self.read, (part.change.before, part.change.after))
        old, new = text.split(before), text.split(after)
        language = language_of(self.path, after) if old and not author.entry.is_edit else None
        handover = bom_handover(old, new, first) if old else None
        hunks = [(hunk, edit) for hunk, edits in enumerate(part.hunks) for edit in edits]
        if handover:
            hunks[:1] = [(0, edit) for edit in cut(first, [handover]) if edit != handover]
        edits = [edit for _, edit in hunks]
        formatted = kinship.formatted(before, after, edits, language, renames=False) if language else {}
        moved = kinship.moved(before, after, edits) if old and len(edits) > 1 else {}
        strokes = []
        for hunk, edit in hunks:
            span = edit.new_lines
            is_layout = bool(span) and all(line in formatted and line not in moved for line in span)
            is_whole = is_layout or any(line in moved for line in span)
            strokes += [
                Stroke(author, hunk, atom, is_layout)
                for atom in ([edit] if is_whole else atoms(old, new, edit))
            ]
        takers = {line: stroke for stroke in strokes for line in _edit_of(stroke).old_lines} if moved else {}
        lines = Builder(was, last.old_start + last.old_count, part.change.before)
        along: Strokes = ()
        for stroke in strokes:
            atom = _edit_of(stroke)
            if stroke.hunk in author.mine:
                lines.swap(atom, [Line()] * atom.new_count)
            elif stroke.is_layout:
                lines.lay_out(stroke, [formatted[line] for line in atom.new_lines])
            elif stroke is not strokes[-1] and _only_ends_the_line(old, new, atom):
                along = (stroke,)  # the newline goes with the last of the lines that it made way for
            else:
                # To undo half of a move would delete the lines.
                sources = [moved[line].start for line in atom.new_lines if line in moved]
                others = (*lines.writers_at(sources), *dict.fromkeys(takers[line] for line in sources))
                if handover and stroke is strokes[0]:
                    others += (Stroke(author, 0, handover),)  # it changes nothing, but its hunk ends with it
                lines.replace(atom, (*others, *(along if stroke is strokes[-1] else ()), stroke))
        return lines.finished()

    def _follow(
        self, state: State, restored_from: Sequence[tuple[State, list[Line]]] = (), is_redo: bool = False
    ) -> None:
        """Go on to a version that no agent wrote.

        Lines that an undo or a redo brings back return to those who had written them. It is `restored_from`
        the versions before the steps that it takes back, newest first.
        """
        same = [lines for version, lines in restored_from if version.blob == state.blob]
        if same:
            self._lines = same[-1]
        elif state.blob != self._state.blob:
            data = self.read(state)
            self._lines = self._carried(self._state, self._lines, data)
            # An undo may reach far back, to lines that someone has since deleted and typed again.
            is_undo = restored_from and not is_redo
            returning = _written(self.read(self._state), data) if is_undo else repeat(True)
            for version, lines in restored_from:
                self._lines = list(
                    map(_restored, self._lines, self._carried(version, lines, data), returning)
                )
        self._state = state

    def _carried(self, state: State, was: list[Line], after: bytes) -> list[Line]:
        if not any(map(any, was)):
            return _padded([], len(text.split(after)))
        before = self.read(state)
        was, edits = _padded(was, len(text.split(before))), compare(before, after)
        if (ending := text.prevailing_ending(after)) != text.prevailing_ending(before) and before and after:
            self._ending = ending
        kin: kinship.Kin = {}
        moved: kinship.Kin = {}
        if any(was[line].writers for edit in edits for line in edit.old_lines):
            language = language_of(self.path, after)
            kin = kinship.formatted(before, after, edits, language, renames=True) if language else {}
            moved = kinship.moved(before, after, edits)
            kin.update(moved)
        lines = Builder(was, 0, state)
        for edit in edits:
            new = [lines.carried(kin.get(line, ()), line in moved) for line in edit.new_lines]
            lines.swap(edit, new, self._put_back(was, edit, after))
        return lines.finished()

    def _put_back(self, was: list[Line], edit: Edit, after: bytes) -> list[Source]:
        """The deletions at this edit whose lines it has written again."""
        around = was[edit.old_start : edit.old_start + edit.old_count + 1]
        deletions = [source for line in around for source in line.deleted]
        new = text.split(after)[edit.new_start :][: edit.new_count] if deletions else []
        written = set(map(bytes.strip, new))
        return [
            each for each in deletions if written and written.issuperset(map(bytes.strip, self.text_of(each)))
        ]

    def text_of(self, source: Source) -> list[bytes]:
        """The source's lines; none if their version is no longer stored."""
        if self._split[0] != source.version.blob:
            self._split = source.version.blob, text.split(self.read(source.version))
        lines = self._split[1]
        found = [lines[number] for number in source.numbers if number < len(lines)]
        return [_LINE_ENDING.sub(self._ending, line) for line in found] if self._ending else found

    def read(self, state: State) -> bytes:
        if state == self._now:
            return self._data
        try:
            data = self._objects.get(state.blob) if state.blob else b""
        except Damaged:
            return b""
        return data if text.is_text(data) else b""


class Builder:
    """Makes the next version's lines from the last one's, edit by edit. No deletion is forgotten."""

    def __init__(self, was: list[Line], count: int, version: State = ABSENT) -> None:
        """The last version has at least `count` lines."""
        self._was, self._done = _padded(was, count), 0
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
            self._above = _each_once(self._above, writers)
            self._deleted += (source,)
        self._add([Line(writers, source=source)] * edit.new_count)

    def lay_out(self, stroke: Stroke, kin: Sequence[Iterable[int]]) -> None:
        """Make an edit of the agent's that only formats. Each line keeps the writers of its `kin`."""
        edit = _edit_of(stroke)
        source = self._source(stroke, edit.old_lines)
        self._skip(edit)
        self._add([Line(self.writers_at(lines) or (stroke,), source=source) for lines in kin])

    def swap(self, edit: Edit, lines: list[Line], put_back: Collection[Source] = ()) -> None:
        """Make an edit of someone else's."""
        deleted = [source for line in self._skip(edit) for source in line.deleted]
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
        return Source(stroke, self._version, numbers, [self._was[each] for each in numbers])

    def _skip(self, edit: Edit) -> list[Line]:
        """Go past the edit's old lines, and return them."""
        self._add(self._was[self._done : edit.old_start])
        self._done = edit.old_start + edit.old_count
        gone = self._was[edit.old_start : self._done]
        self._above = _each_once(self._above, *(line.above for line in gone))
        return gone

    def _add(self, lines: list[Line]) -> None:
        if lines and (self._above or self._deleted):
            first = lines[0]
            lines[0] = first._replace(
                above=_each_once(self._above, first.above), deleted=(*self._deleted, *first.deleted)
            )
            self._above = self._deleted = ()
        self._lines += lines


def _written(before: bytes, after: bytes) -> list[bool]:
    """For each line and the file's end, whether the change wrote it. Of equal lines, it may be any."""
    lines = text.split(after)
    written = {lines[number] for edit in compare(before, after) for number in edit.new_lines}
    return [*(line in written for line in lines), False]


def _restored(own: Line, former: Line, may_return: bool) -> Line:
    """A line after an undo or a redo, given what it was before the step that this reverses."""
    line = former if former.writers and (may_return or own.writers) else own
    deleted = tuple(dict.fromkeys((*own.deleted, *former.deleted)))
    return line._replace(above=_each_once(own.above, former.above), deleted=deleted)


def _edit_of(stroke: Stroke) -> Edit:
    assert stroke.edit
    return stroke.edit


def _only_ends_the_line(old: list[bytes], new: list[bytes], edit: Edit) -> bool:
    is_last = bool(old) and (edit.old_start, edit.old_count, edit.new_count) == (len(old) - 1, 1, 1)
    return is_last and old[-1] == new[edit.new_start].rstrip(b"\r\n")


def _padded(lines: list[Line], count: int) -> list[Line]:
    """At least as many as a file of `count` lines has. Some are lacking where a version is not stored."""
    return lines if len(lines) > count else lines + [Line()] * (count + 1 - len(lines))


def writers_of(lines: Iterable[Line]) -> Strokes:
    groups = [line.writers for line in lines]
    if len(groups) == 1:
        return groups[0]
    return tuple(sorted(_each_once(*groups), key=lambda each: each.author.part.change.id))


def _each_once(*groups: Strokes) -> Strokes:
    return tuple(dict.fromkeys(chain(*groups)))
