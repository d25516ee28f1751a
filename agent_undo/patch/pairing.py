"""Which rewritten line stands for which old one, and so the smallest pieces that an edit falls into."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence

from agent_undo.patch.align import gaps, likely_pairs
from agent_undo.patch.document import Document
from agent_undo.patch.evidence import likeness
from agent_undo.patch.hunks import Edit
from agent_undo.patch.subsequence import Pair

_MOST_COMPARISONS = 2500
_FAINT = 0.45


def alike(old: Sequence[bytes], new: Sequence[bytes], least: float = _FAINT) -> list[Pair]:
    """The lines that are equal but for their indentation, and between those the most alike, in order."""
    a, b = (Document.of(line.removeprefix(BOM_UTF8).strip() for line in side) for side in (old, new))
    pairs = list(likely_pairs(a, b))
    for rows, columns in list(gaps(pairs)):
        if 0 < len(rows) * len(columns) <= _MOST_COMPARISONS:
            found = _most_alike(a.keys[rows.start : rows.stop], b.keys[columns.start : columns.stop], least)
            pairs += ((rows[i], columns[j]) for i, j in found)
    return [(i - 1, j - 1) for i, j in sorted(pairs)[1:-1]]


def _most_alike(a: list[bytes], b: list[bytes], least: float) -> Iterator[Pair]:
    best = [[0.0] * (len(b) + 1) for _ in range(len(a) + 1)]  # the score of what is left from here on
    for i in reversed(range(len(a))):
        for j in reversed(range(len(b))):
            score = likeness(a[i], b[j])
            paired = score + best[i + 1][j + 1] if score >= least else 0
            best[i][j] = max(paired, best[i + 1][j], best[i][j + 1])
    i = j = 0
    while best[i][j]:
        if best[i][j] == best[i + 1][j]:
            i += 1
        elif best[i][j] == best[i][j + 1]:
            j += 1
        else:
            yield i, j
            i, j = i + 1, j + 1


def atoms(old: Sequence[bytes], new: Sequence[bytes], edit: Edit) -> list[Edit]:
    """An edit of these lines, cut as finely as its old and new lines can be told to belong together."""
    was = old[edit.old_start : edit.old_start + edit.old_count]
    now = new[edit.new_start : edit.new_start + edit.new_count]
    pairs = alike(was, now) if edit.old_count * edit.new_count > 1 else []
    found: list[Edit] = []
    i, j = edit.old_start, edit.new_start
    for row, column in pairs:
        row, column = edit.old_start + row, edit.new_start + column
        found += _unpaired(Edit(i, row - i, j, column - j))
        found.append(Edit(row, 1, column, 1))
        i, j = row + 1, column + 1
    rest = Edit(i, edit.old_start + edit.old_count - i, j, edit.new_start + edit.new_count - j)
    return found + _unpaired(rest)


def bom_handover(old: Sequence[bytes], new: Sequence[bytes], edit: Edit) -> Edit | None:
    """The edit's line that only gave the BOM up to a new first line, or took it from a deleted one."""
    if not (edit.old_count and edit.new_count) or edit.old_start or edit.new_start:
        return None
    if not (old[0].startswith(BOM_UTF8) and new[0].startswith(BOM_UTF8)):
        return None
    if (line := old[0].removeprefix(BOM_UTF8)) in new[1 : edit.new_count]:
        return Edit(0, 1, new.index(line), 1)
    if (line := new[0].removeprefix(BOM_UTF8)) in old[1 : edit.old_count]:
        return Edit(old.index(line), 1, 0, 1)
    return None


def _unpaired(edit: Edit) -> list[Edit]:
    if edit.old_count not in (0, edit.new_count):
        return [edit]
    each = min(edit.old_count, 1)
    return [Edit(edit.old_start + n * each, each, edit.new_start + n, 1) for n in range(edit.new_count)]
