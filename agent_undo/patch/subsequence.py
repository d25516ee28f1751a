"""Longest common and longest increasing subsequences."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress, count
from operator import ne

from agent_undo.patch.budget import Budget

Pair = tuple[int, int]


def equal_run(a: Iterable[object], b: Iterable[object], most: int) -> int:
    """How many leading items are equal. `most` is at most the length of the shorter."""
    return next(compress(range(most), map(ne, a, b)), most)


def equal_ends(a: Sequence[object], b: Sequence[object]) -> Pair:
    """The lengths of the common head and, in what remains, of the common tail."""
    shorter = min(len(a), len(b))
    head = equal_run(a, b, shorter)
    return head, equal_run(reversed(a), reversed(b), shorter - head)


def common(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[Pair]:
    """The longest common subsequence that uses the earliest items of `b`.

    Bit-parallel: bit j of row i is set when b[j] adds nothing to the subsequence of a[:i] and b[:j].
    """
    masks = dict.fromkeys(a, 0)
    for j, item in enumerate(b):
        if item in masks:
            masks[item] |= 1 << j
    row = full = (1 << len(b)) - 1
    rows = [row]
    for item in a:
        matches = row & masks[item]
        row = ((row + matches) | (row - matches)) & full
        rows.append(row)

    pairs = []
    i, j = len(a), len(b)
    while i and j:
        if rows[i] >> (j - 1) & 1:
            j -= 1
            continue
        i -= 1
        if a[i] == b[j - 1]:
            j -= 1
            pairs.append((i, j))
    return pairs[::-1]


def certain(a: Sequence[bytes], b: Sequence[bytes], budget: Budget) -> dict[int, int]:
    """The pairs of lines that every shortest diff keeps, from indexes of `a` to those of `b`."""
    rows, columns = shared(a, b), shared(b, a)
    a, b = [a[i] for i in rows], [b[j] for j in columns]
    if a == b:
        return dict(zip(rows, columns))
    head, tail = equal_ends(a, b)
    slack = 2
    while True:
        # A change can slide into the equal ends. If it stops within the slack, the rest is certain.
        top, bottom = max(head - slack, 0), max(tail - slack, 0)
        height, width = len(a) - top - bottom, len(b) - top - bottom
        budget.spend_on_table(height, width)
        core = _on_both_extremes(a[top : top + height], b[top : top + width])
        if (not top or (0, 0) in core) and (not bottom or (height - 1, width - 1) in core):
            break
        slack *= 8
    pairs = dict(zip(rows[:top], columns))
    pairs.update((rows[top + i], columns[top + j]) for i, j in core)
    pairs.update(zip(rows[top + height :], columns[top + width :]))
    return pairs


def shared(a: Sequence[bytes], b: Sequence[bytes]) -> list[int]:
    """The indexes of the lines of `a` that `b` has too. No other line can be paired."""
    return list(compress(count(), map(set(b).__contains__, a)))


def _on_both_extremes(a: Sequence[bytes], b: Sequence[bytes]) -> set[Pair]:
    """The pairs that the two extreme diffs both keep. Every shortest diff runs between those two."""
    return set(common(a, b)) & {(i, j) for j, i in common(b, a)}


def increasing(rows: list[int], columns: list[int]) -> tuple[list[int], list[int]]:
    """The longest chain of these pairs whose columns rise as their rows do."""
    if columns == sorted(columns):
        return rows, columns
    tails: list[int] = []
    depths = []
    for column in columns:
        depth = bisect_left(tails, column)
        tails[depth : depth + 1] = (column,)
        depths.append(depth)
    chain: list[int] = []
    for index in reversed(range(len(columns))):
        if depths[index] == len(tails) - 1 - len(chain):
            chain.append(index)
    chain.reverse()
    return [rows[index] for index in chain], [columns[index] for index in chain]
