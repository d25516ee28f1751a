"""Which of the agent's changes made each line of a file as it stands now. `blame` and places both ask."""

from __future__ import annotations

import re
from collections.abc import Sequence

from agent_undo.model import ABSENT, State
from agent_undo.patch import kinship, text
from agent_undo.patch.hunks import Edit, compare, cut
from agent_undo.patch.languages import language_of
from agent_undo.patch.pairing import atoms, bom_handover
from agent_undo.store.lineage import Author, Link
from agent_undo.store.objects import Damaged, Objects
from agent_undo.undo.strokes import (
    Builder,
    Line,
    Source,
    Stroke,
    Strokes,
    deletions_under,
    each_once,
    edit_of,
    padded,
)

_LINE_ENDING = re.compile(rb"\r?\n")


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
                is_plain_undo = move.reverses == move.part and not (move.applies or move.forced)
                self._follow(
                    change.after, [source[each] for each in origins if each in source], is_plain_undo
                )
            else:
                self._follow(change.after)
        self._follow(self._now)
        return padded(self._lines, len(text.split(self.read(self._now))))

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
        takers = {line: stroke for stroke in strokes for line in edit_of(stroke).old_lines} if moved else {}
        lines = Builder(was, last.old_start + last.old_count, part.change.before)
        along: Strokes = ()
        for stroke in strokes:
            atom = edit_of(stroke)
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
        self,
        state: State,
        restored_from: Sequence[tuple[State, list[Line]]] = (),
        is_plain_undo: bool = False,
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
            # What someone else has erased, an undo does not bring back, even if its like returns.
            standing = _strokes_in(self._lines) if is_plain_undo else None
            self._lines = self._carried(self._state, self._lines, data)
            for version, lines in restored_from:
                pairs = zip(self._lines, self._carried(version, lines, data))
                self._lines = [_restored(own, former, standing) for own, former in pairs]
        self._state = state

    def _carried(self, state: State, was: list[Line], after: bytes) -> list[Line]:
        if not any(map(any, was)):
            return padded([], len(text.split(after)))
        before = self.read(state)
        was, edits = padded(was, len(text.split(before))), compare(before, after)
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
        contents = text.split(after)
        for edit in edits:
            new = [lines.carried(kin.get(line, ()), line in moved) for line in edit.new_lines]
            lines.swap(edit, new, self._put_back(was, edit, contents))
        return lines.finished()

    def _put_back(self, was: list[Line], edit: Edit, after: list[bytes]) -> list[Source]:
        """The deletions at this edit whose lines it has written again."""
        end = edit.old_start + edit.old_count
        below = (source for line in was[end : end + 1] for source in line.deleted)
        deletions = [*deletions_under(was[edit.old_start : end]), *below]
        new = after[edit.new_start : edit.new_start + edit.new_count] if deletions else []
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


def _strokes_in(lines: Sequence[Line]) -> set[Stroke]:
    return {stroke for line in lines for strokes in (line.writers, line.above) for stroke in strokes}


def _restored(own: Line, former: Line, standing: set[Stroke] | None) -> Line:
    """A line after an undo or a redo, given what it was before the step that this reverses."""
    returns = former.writers and (standing is None or former.writers[-1] in standing)
    line = former if returns else own
    deleted = tuple(dict.fromkeys((*own.deleted, *former.deleted)))
    return line._replace(above=each_once(own.above, former.above), deleted=deleted)


def _only_ends_the_line(old: list[bytes], new: list[bytes], edit: Edit) -> bool:
    is_last = bool(old) and (edit.old_start, edit.old_count, edit.new_count) == (len(old) - 1, 1, 1)
    return is_last and old[-1] == new[edit.new_start].rstrip(b"\r\n")
