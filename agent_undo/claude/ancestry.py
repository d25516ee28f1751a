"""Putting rows after their parents. The client's writes can overtake each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence


def parents_first(guessed: Sequence[int | None], late: Mapping[int, int]) -> dict[int, int | None]:
    """Each row's parent, keyed in file order, except that a row waits for a parent that came later.

    `guessed` gives every row an earlier one or None. `late` holds the parents that came after their row.
    """
    parents = list(guessed)
    # Last row first, so that the rows before the one in hand still point only backwards.
    for row in sorted(late, reverse=True):
        if not _descends(parents, late[row], row):
            parents[row] = late[row]

    placed: dict[int, int | None] = {}
    waiting: defaultdict[int, list[int]] = defaultdict(list)
    for row, parent in enumerate(parents):
        if parent is not None and parent not in placed:
            waiting[parent].append(row)
            continue
        ready = [row]
        while ready:
            child = ready.pop()
            placed[child] = parents[child]
            ready += reversed(waiting.pop(child, []))
    return placed


def _descends(parents: Sequence[int | None], row: int | None, ancestor: int) -> bool:
    while row is not None and row > ancestor:
        row = parents[row]
    return row == ancestor
