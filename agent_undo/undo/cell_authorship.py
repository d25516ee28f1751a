"""Authorship in a notebook, where only the cells' sources have authors: every save rewrites the rest."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, chain

from agent_undo.model import State
from agent_undo.patch import text
from agent_undo.patch.hunks import compare
from agent_undo.patch.notebook import view
from agent_undo.patch.notebook.file import Notebook
from agent_undo.patch.pairing import atoms
from agent_undo.store.lineage import Author, Link
from agent_undo.store.objects import Objects
from agent_undo.undo.authorship import Replay
from agent_undo.undo.strokes import Builder, Line, Stroke, writers_of


def cell_authorship(
    objects: Objects, links: Sequence[Link], now: State, data: bytes, notebook: Notebook
) -> list[Line]:
    """As `Replay.run`. Each stroke is a whole hunk, since half of one would not parse."""
    authors = iter(_SourceReplay(objects, now, data).run(links))
    lines = [Line()] * (len(text.split(data)) + 1)
    for index, source in enumerate(view.lines_by_cell(notebook)):
        span = notebook.lines_of(index, "source")
        is_listed = len(span) == len(source) + 2  # one to a line, between brackets
        for number in range(len(source)):
            at, own = span.start + (number + 1) * is_listed, next(authors)
            lines[at] = Line(writers_of([lines[at], own]), lines[at].above + own.above)
    return lines


class _SourceReplay(Replay):
    """Takes a version's sources, one after the other, for its lines."""

    def read(self, state: State) -> bytes:
        return b"".join(line for cell in view.sources(self.path, super().read(state)) or () for line in cell)

    def written_by(self, author: Author, was: list[Line]) -> list[Line]:
        part = author.part
        files = super().read(part.change.before), super().read(part.change.after)
        hunks = defaultdict(set)
        for hunk, changes in enumerate(
            view.by_hunk(self.path, (text.split(files[0]), text.split(files[1])), part.hunks) or ()
        ):
            for change in changes:
                hunks[change.what == "removed", change.number].add(hunk)
        old_cells, new_cells = (view.sources(self.path, each) or [] for each in files)
        old_ends, new_ends = (list(accumulate(map(len, cells))) for cells in (old_cells, new_cells))
        old, new = (list(chain.from_iterable(cells)) for cells in (old_cells, new_cells))
        lines = Builder(was, len(old))
        for atom in (
            atom for edit in compare(b"".join(old), b"".join(new)) for atom in atoms(old, new, edit)
        ):
            own = hunks[True, bisect_right(old_ends, atom.old_start) + 1] if atom.old_count else set()
            line = atom.new_start if atom.new_count else max(atom.new_start - 1, 0)
            own = (
                own
                or hunks[False, bisect_right(new_ends, line) + 1]
                or hunks[False, bisect_right(new_ends, atom.new_start) + 1]
            )
            lines.replace(atom, tuple(Stroke(author, hunk, None) for hunk in sorted(own)))
        return lines.finished()
