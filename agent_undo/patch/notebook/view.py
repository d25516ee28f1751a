"""A notebook as people read it: the sources of its cells."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from agent_undo.patch import text
from agent_undo.patch.hunks import Edit, compare
from agent_undo.patch.notebook.file import Json, Notebook, is_notebook, notebook_at, read
from agent_undo.patch.notebook.matching import in_order, match

NO_CELL = "the notebook's metadata or layout changed"
_EMPTY = b'{"cells": []}'


class CellChange(NamedTuple):
    number: int  # from 1: the cell's place after the change, or before it if it was removed
    what: str  # added, removed, changed, or what changed if its source did not
    old: list[bytes]
    new: list[bytes]
    edits: list[Edit]


def sources(path: str, data: bytes) -> list[list[bytes]] | None:
    """Each cell's lines; None unless it is a notebook."""
    notebook = notebook_at(path, data)
    return lines_by_cell(notebook) if notebook else None


def line_counts(path: str, data: bytes) -> Counter[bytes]:
    """How often each line stands in a file, or in a notebook's sources."""
    return Counter(line.rstrip() for cell in sources(path, data) or [text.split(data)] for line in cell)


def lines_by_cell(notebook: Notebook) -> list[list[bytes]]:
    return [_lines(source) for source in notebook.sources]


def by_hunk(
    path: str, sides: tuple[list[bytes], list[bytes]], hunks: Collection[Sequence[Edit]]
) -> list[list[CellChange]] | None:
    """What each hunk of the file's lines did to cells; None unless both sides are notebooks, or empty."""
    old, new = (read(b"".join(lines) or _EMPTY) if is_notebook(path) else None for lines in sides)
    if not (old and new):
        return None
    found: list[list[CellChange]] = [[] for _ in hunks]
    for change, old_lines, new_lines in _changes(old, new):
        for own, edits in zip(found, hunks):
            if any(_touches(edit, old_lines, new_lines) for edit in edits):
                own.append(change)
    return found


def _changes(old: Notebook, new: Notebook) -> Iterator[tuple[CellChange, range, range]]:
    """The changed cells, each with the lines of the two files in which the change lies."""
    pairs = in_order(match(old, new))
    for i, source in enumerate(old.sources):
        if i not in pairs:
            yield _change(i, "removed", source, ""), old.lines_of(i), range(0)
    old_at = {j: i for i, j in pairs.items()}
    for j, source in enumerate(new.sources):
        if j not in old_at:
            yield _change(j, "added", "", source), range(0), new.lines_of(j)
            continue
        i = old_at[j]
        if source != old.sources[i]:
            yield (
                _change(j, "changed", old.sources[i], source),
                old.lines_of(i, "source"),
                new.lines_of(j, "source"),
            )
        for key in _other_changes(old.cells[i], new.cells[j]):
            what = f"{key.replace('_', ' ')} changed"
            yield CellChange(j + 1, what, [], [], []), old.lines_of(i, key), new.lines_of(j, key)


def _other_changes(old: Json, new: Json) -> list[str]:
    return [
        key for key in ("cell_type", "outputs", "attachments", "metadata") if old.get(key) != new.get(key)
    ]


def _change(index: int, what: str, before: str, after: str) -> CellChange:
    old, new = _lines(before), _lines(after)
    return CellChange(index + 1, what, old, new, compare(b"".join(old), b"".join(new)))


def _lines(source: str) -> list[bytes]:
    ended = source if source.endswith("\n") or not source else source + "\n"
    return text.split(ended.encode(errors="replace"))


def _touches(edit: Edit, old: range, new: range) -> bool:
    sides = ((edit.old_lines, old), (edit.new_lines, new))
    return any(max(lines.start, span.start) < min(lines.stop, span.stop) for lines, span in sides)
