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
    edit: Edit
    is_layout: bool = False  # a command formatted a line that the agent had not written


Strokes = tuple[Stroke, ...]  # oldest first


class Line(NamedTuple):
    writers: Strokes = ()  # of this line, and of those that it took the place of
    above: Strokes = ()  # those that deleted lines right above it, with the writers of these


def authorship(objects: Objects, links: Sequence[Link], now: State, data: bytes) -> list[Line]:
    """One for each line of `data`, which `now` names, and one more for the end of the file."""
    return _Replay(objects, now, data).run(links)


class _Replay:
    def __init__(self, objects: Objects, now: State, data: bytes) -> None:
        self._objects, self._now, self._data = objects, now, data
        self._state = ABSENT
        self._path = ""
        self._lines = [Line()]

    def run(self, links: Sequence[Link]) -> list[Line]:
        taken_back = {link.move.reverses for link in links if link.move}
        put_in_again = {link.move.part for link in links if link.move and link.move.applies}
        saved: dict[int, tuple[State, list[Line]]] = {}
        written: dict[int, tuple[State, list[Line]]] = {}
        for link in links:
            change = link.change
            self._path = change.path
            self._follow(change.before)
            if change.id in taken_back:
                saved[change.id] = self._state, self._lines
            if link.author and link.author.part.edits:
                self._write(link.author)
                if change.id in put_in_again:
                    written[change.id] = self._state, self._lines
            elif move := link.move:
                # What was put back outside has no move of ours to reverse.
                source = written if move.applies and move.reverses == move.part else saved
                self._follow(change.after, source.get(move.reverses))
            else:
                self._follow(change.after)
        self._follow(self._now)
        return _padded(self._lines, len(text.split(self._data)))

    def _write(self, author: Author) -> None:
        part = author.part
        is_plain = all(edit.old_count * edit.new_count <= 1 for edit in part.edits) and author.entry.is_edit
        before, after = (b"", b"") if is_plain else map(self._read, (part.change.before, part.change.after))
        old, new = text.split(before), text.split(after)
        language = None if author.entry.is_edit else language_of(self._path, after)
        kin = (
            kinship.formatted(before, after, part.edits, language, renames=False) if language and old else {}
        )
        was = _padded(self._lines, part.edits[-1].old_start + part.edits[-1].old_count)
        lines = _Builder(was)
        for hunk, edits in enumerate(part.hunks):
            for edit in edits:
                span = range(edit.new_start, edit.new_start + edit.new_count)
                is_layout = bool(span) and all(line in kin for line in span)
                for atom in [edit] if is_layout else atoms(old, new, edit):
                    stroke = Stroke(author, hunk, atom, is_layout)
                    replaced = _writers(was[atom.old_start : atom.old_start + atom.old_count])
                    if is_layout:
                        lines.swap(atom, [_writers(was[i] for i in kin[j]) or (stroke,) for j in span])
                    elif atom.new_count:
                        lines.swap(atom, [(*replaced, stroke)] * atom.new_count)
                    else:
                        lines.swap(atom, [], deletion=(*replaced, stroke))
        self._state, self._lines = part.change.after, lines.finished()

    def _follow(self, state: State, restored_from: tuple[State, list[Line]] | None = None) -> None:
        """Go on to a version that no agent wrote.

        Lines that an undo or a redo brings back return to those who had written them.
        """
        if state.blob != self._state.blob:
            data = self._read(state)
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
        before = self._read(state)
        was, edits = _padded(was, len(text.split(before))), compare(before, after)
        kin: kinship.Kin = {}
        if any(
            line.writers for edit in edits for line in was[edit.old_start : edit.old_start + edit.old_count]
        ):
            language = language_of(self._path, after)
            kin = kinship.formatted(before, after, edits, language, renames=True) if language else {}
            kin.update(kinship.moved(before, after, edits))
        lines = _Builder(was)
        for edit in edits:
            span = range(edit.new_start, edit.new_start + edit.new_count)
            lines.swap(edit, [_writers(was[i] for i in kin.get(j, ())) for j in span])
        return lines.finished()

    def _read(self, state: State) -> bytes:
        if state == self._now:
            return self._data
        try:
            data = self._objects.get(state.blob) if state.blob else b""
        except Damaged:
            return b""
        return data if text.is_text(data) else b""


class _Builder:
    """Makes the next version's lines from the last one's, edit by edit. No deletion is forgotten."""

    def __init__(self, was: list[Line]) -> None:
        self._was, self._done = was, 0
        self._lines: list[Line] = []
        self._above: Strokes = ()  # for the next line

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


def _padded(lines: list[Line], count: int) -> list[Line]:
    """At least as many as a file of `count` lines has. Some are lacking where a version is not stored."""
    return lines + [Line()] * (count + 1 - len(lines))


def _writers(lines: Iterable[Line]) -> Strokes:
    return tuple(
        sorted(_each_once(*(line.writers for line in lines)), key=lambda each: each.author.part.change.id)
    )


def _each_once(*groups: Strokes) -> Strokes:
    return tuple(dict.fromkeys(chain(*groups)))
