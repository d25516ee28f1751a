"""Which of the agent's changes made each line of a file as it stands now. `blame` and places both ask."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from agent_undo.model import ABSENT, State
from agent_undo.patch import kinship, text
from agent_undo.patch.hunks import Edit, compare
from agent_undo.patch.languages import language_of
from agent_undo.patch.pairing import atoms
from agent_undo.store.lineage import Author, Link
from agent_undo.store.objects import Damaged, Objects


@dataclass(frozen=True, eq=False)
class Stroke:
    """One of the smallest edits that a change of the agent's falls into."""

    author: Author
    hunk: int
    edit: Edit | None  # None for all of the hunk
    is_layout: bool = False  # a command formatted a line that the agent had not written


Strokes = tuple[Stroke, ...]  # oldest first


class Line(NamedTuple):
    writers: Strokes = ()  # of this line, and of those that it took the place of
    above: Strokes = ()  # those that deleted lines right above it, with the writers of these


def authorship(objects: Objects, links: Sequence[Link], now: State, data: bytes) -> list[Line]:
    """One for each line of `data`, which `now` names, and one more for the end of the file."""
    return Replay(objects, now, data).run(links)


class Replay:
    def __init__(self, objects: Objects, now: State, data: bytes) -> None:
        self._objects, self._now, self._data = objects, now, data
        self._state = ABSENT
        self.path = ""
        self._lines = [Line()]

    def run(self, links: Sequence[Link]) -> list[Line]:
        taken_back = {link.move.reverses for link in links if link.move}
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
                self._follow(change.after, source.get(move.reverses))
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
        formatted = kinship.formatted(before, after, part.edits, language, renames=False) if language else {}
        moved = kinship.moved(before, after, part.edits) if old and first != last else {}
        strokes = []
        for hunk, edit in ((hunk, edit) for hunk, edits in enumerate(part.hunks) for edit in edits):
            span = edit.new_lines
            is_layout = bool(span) and all(line in formatted and line not in moved for line in span)
            is_whole = is_layout or any(line in moved for line in span)
            strokes += [
                Stroke(author, hunk, atom, is_layout)
                for atom in ([edit] if is_whole else atoms(old, new, edit))
            ]
        takers = {line: stroke for stroke in strokes for line in _edit_of(stroke).old_lines} if moved else {}
        lines = Builder(was, last.old_start + last.old_count)
        along: Strokes = ()
        for stroke in strokes:
            atom = _edit_of(stroke)
            if stroke.is_layout:
                lines.swap(atom, [lines.writers_at(formatted[line]) or (stroke,) for line in atom.new_lines])
            elif stroke is not strokes[-1] and _only_ends_the_line(old, new, atom):
                along = (stroke,)  # the newline goes with the last of the lines that it made way for
            else:
                # To undo half of a move would delete the lines.
                sources = [moved[line].start for line in atom.new_lines if line in moved]
                others = (*lines.writers_at(sources), *dict.fromkeys(takers[line] for line in sources))
                lines.replace(atom, (*others, *(along if stroke is strokes[-1] else ()), stroke))
        return lines.finished()

    def _follow(self, state: State, restored_from: tuple[State, list[Line]] | None = None) -> None:
        """Go on to a version that no agent wrote.

        Lines that an undo or a redo brings back return to those who had written them.
        """
        if state.blob != self._state.blob:
            data = self.read(state)
            lines = self._carried(self._state, self._lines, data)
            if restored_from:
                lines = [
                    Line(own.writers or former.writers, _each_once(own.above, former.above))
                    for own, former in zip(lines, self._carried(*restored_from, data))
                ]
            self._lines = lines
        self._state = state

    def _carried(self, state: State, was: list[Line], after: bytes) -> list[Line]:
        if not any(map(any, was)):
            return _padded([], len(text.split(after)))
        before = self.read(state)
        was, edits = _padded(was, len(text.split(before))), compare(before, after)
        kin: kinship.Kin = {}
        if any(was[line].writers for edit in edits for line in edit.old_lines):
            language = language_of(self.path, after)
            kin = kinship.formatted(before, after, edits, language, renames=True) if language else {}
            kin.update(kinship.moved(before, after, edits))
        lines = Builder(was, 0)
        for edit in edits:
            lines.swap(edit, [lines.writers_at(kin.get(line, ())) for line in edit.new_lines])
        return lines.finished()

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

    def __init__(self, was: list[Line], count: int) -> None:
        """The last version has at least `count` lines."""
        self._was, self._done = _padded(was, count), 0
        self._lines: list[Line] = []
        self._above: Strokes = ()  # for the next line

    def writers_at(self, lines: Iterable[int]) -> Strokes:
        return writers_of(self._was[line] for line in lines if line < len(self._was))

    def replace(self, edit: Edit, strokes: Strokes) -> None:
        """Make an edit of the agent's, which inherits from the lines that it takes."""
        writers = (*self.writers_at(edit.old_lines), *strokes)
        self.swap(edit, [writers] * edit.new_count, deletion=() if edit.new_count else writers)

    def swap(self, edit: Edit, writers: Iterable[Strokes], deletion: Strokes = ()) -> None:
        self._add(self._was[self._done : edit.old_start])
        self._done = edit.old_start + edit.old_count
        gone = self._was[edit.old_start : self._done]
        self._above = _each_once(self._above, *(line.above for line in gone), deletion)
        self._add([Line(each) for each in writers])

    def finished(self) -> list[Line]:
        self._add(self._was[self._done :])
        return self._lines

    def _add(self, lines: list[Line]) -> None:
        if lines and self._above:
            lines[0] = Line(lines[0].writers, _each_once(self._above, lines[0].above))
            self._above = ()
        self._lines += lines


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
