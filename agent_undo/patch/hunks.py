"""The recorded shape of a change: its edits, how they group into hunks, and putting some of them back."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Collection, Sequence
from typing import NamedTuple

from agent_undo.patch.align import gaps, likely_pairs
from agent_undo.patch.document import Document
from agent_undo.patch.text import LF, prevailing_ending, split, unflatten, wide_codec

CONTEXT = 3


class Edit(NamedTuple):
    """One contiguous change, in lines counted from 0. An empty range starts where its lines would go."""

    old_start: int
    old_count: int
    new_start: int
    new_count: int

    @property
    def old_lines(self) -> range:
        return range(self.old_start, self.old_start + self.old_count)

    @property
    def new_lines(self) -> range:
        return range(self.new_start, self.new_start + self.new_count)


def group(edits: Sequence[Edit]) -> list[tuple[Edit, ...]]:
    """The hunks of a unified diff: edits belong together when their contexts touch."""
    hunks: list[list[Edit]] = []
    for edit in edits:
        if not hunks or are_apart(hunks[-1][-1], edit):
            hunks.append([])
        hunks[-1].append(edit)
    return [tuple(hunk) for hunk in hunks]


def are_apart(above: Edit, below: Edit) -> bool:
    """Whether their contexts do not touch."""
    return below.old_start - (above.old_start + above.old_count) > 2 * CONTEXT


def cut(edit: Edit, pieces: Collection[Edit]) -> list[Edit]:
    """The pieces that lie within the edit, and what they leave of it, in order."""
    i, j = edit.old_start, edit.new_start
    end = Edit(i + edit.old_count, 0, j + edit.new_count, 0)
    inside = (
        each
        for each in pieces
        if i <= each.old_start <= end.old_start and j <= each.new_start <= end.new_start
    )
    found: list[Edit] = []
    for piece in [*sorted(inside, key=lambda each: each.old_start + each.new_start), end]:
        found += (Edit(i, piece.old_start - i, j, piece.new_start - j), piece)
        i, j = piece.old_start + piece.old_count, piece.new_start + piece.new_count
    return [each for each in found if each.old_count or each.new_count] or [edit]


def revert(before: bytes, after: bytes, edits: Sequence[Edit], chosen: Collection[Edit]) -> bytes:
    """`after` with the chosen edits put back. Raises ValueError unless `edits` lead from `before` to it."""
    old, new, undone = split(before), split(after), set(chosen)
    _check(old, new, edits)
    if not undone.issubset(edits):
        raise ValueError("a chosen edit is no part of the change")
    if undone.issuperset(edits):
        return before
    # A BOM that the change did not add or drop stays at the start, whichever line comes first.
    firsts = [*old[:1], *new[:1]]
    bom = BOM_UTF8 if new and all(line.startswith(BOM_UTF8) for line in firsts) else b""
    for side in filter(None, (old, new)):
        side[0] = side[0].removeprefix(bom)
    lines, done = [], 0
    for edit in edits:
        if edit in undone:
            lines += new[done : edit.new_start] + old[edit.old_start : edit.old_start + edit.old_count]
            done = edit.new_start + edit.new_count
    lines += new[done:]
    # The old last line may have had no newline, and now have lines after it.
    ended = (line if line.endswith(LF) else line + prevailing_ending(b"".join(new)) for line in lines[:-1])
    flat = b"".join([bom, *ended, *lines[-1:]])
    # The BOM names the encoding, so the encoding comes from the side that gives the first line.
    model = before if before and edits[0] in undone and edits[0].new_start == 0 else after
    return unflatten(flat, wide_codec(model) if flat.startswith(BOM_UTF8) else None)


def compare(before: bytes, after: bytes) -> list[Edit]:
    """A line diff that ignores line endings and BOMs. It is short, if not always the shortest."""
    pairs = likely_pairs(Document(before), Document(after))
    return [Edit(old.start - 1, len(old), new.start - 1, len(new)) for old, new in gaps(pairs)]


def _check(old: list[bytes], new: list[bytes], edits: Sequence[Edit]) -> None:
    i = j = 0
    for edit in [*edits, Edit(len(old), 0, len(new), 0)]:
        in_order = min(edit) >= 0 and edit.old_start - i == edit.new_start - j >= 0
        if not in_order or old[i : edit.old_start] != new[j : edit.new_start]:
            raise ValueError("the edits do not describe this change")
        i, j = edit.old_start + edit.old_count, edit.new_start + edit.new_count
