"""Swaps lines in the current version, and settles line endings, the final newline and the encoding.

Each of those is merged three ways too: what the change did to it is undone, and what was done later stays.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agent_undo.patch.align import likely_pairs
from agent_undo.patch.document import Document
from agent_undo.patch.text import CRLF, LF, prevailing_ending, unflatten
from agent_undo.patch.trail import Hunk, TextChange


class Swap(NamedTuple):
    """These lines take the place of a span of the current version."""

    span: range
    lines: list[bytes]


def undo_hunk(change: TextChange, hunk: Hunk, now: Document, span: range) -> Swap:
    lines = change.wanted.lines[hunk.wanted.start : hunk.wanted.stop]
    ending = _converted_to(change.after, hunk.after, now, span)
    return Swap(span, [_with_ending(line, ending) for line in lines] if ending else lines)


def in_file_order(swap: Swap) -> tuple[int, int]:
    return swap.span.start, swap.span.stop


def overlap(swaps: Iterable[Swap]) -> bool:
    ordered = sorted(swaps, key=in_file_order)
    return any(first.span.stop > second.span.start for first, second in zip(ordered, ordered[1:]))


def write(change: TextChange, now: Document, swaps: Iterable[Swap]) -> bytes:
    """The current version with the swaps made. They must not overlap."""
    current = _with_old_endings(change, now)
    lines, done = [], 1
    for span, restored in sorted(swaps, key=in_file_order):
        lines += current[done : span.start] + restored
        done = span.stop
    lines += current[done:-1]
    model = change.wanted if (now.bom, now.codec) == (change.after.bom, change.after.codec) else now
    return unflatten(model.bom + _join(lines, _unterminated(change, now)), model.codec)


def _converted_to(after: Document, was: range, now: Document, span: range) -> bytes | None:
    """The ending that the hunk's lines, or else its neighbours, were given later."""
    witnesses = [(was.start - 1, span.start - 1), (was.stop, span.stop)]
    if was and span:
        witnesses.insert(0, (was.start, span.start))
    for i, j in witnesses:
        if after.keys[i] == now.keys[j] and after.ending(i) and now.ending(j):
            return now.ending(j) if now.ending(j) != after.ending(i) else None
    return now.sole_ending if after.sole_ending not in (None, now.sole_ending) else None


def _with_old_endings(change: TextChange, now: Document) -> list[bytes]:
    """The current lines, less what the change did to the endings of lines outside its hunks."""
    after, wanted = change.after, change.wanted
    if after.sole_ending and wanted.sole_ending:
        if after.sole_ending == wanted.sole_ending:
            return now.lines
        # The whole file was converted, and lines added since only followed suit.
        return [_with_ending(line, wanted.sole_ending) for line in now.lines]
    old_endings = {i: wanted.ending(j) for i, j in _kept(change) if after.lines[i] != wanted.lines[j]}
    lines = list(now.lines)
    for i, j in likely_pairs(after, now) if old_endings else ():
        if old_endings.get(i) and now.ending(j) == after.ending(i):
            lines[j] = _with_ending(lines[j], old_endings[i])
    return lines


def _kept(change: TextChange) -> Iterator[tuple[int, int]]:
    i = j = 0
    for hunk in change.hunks:
        yield from zip(range(i, hunk.after.start), range(j, hunk.wanted.start))
        i, j = hunk.after.stop, hunk.wanted.stop
    yield from zip(range(i, len(change.after.keys)), range(j, len(change.wanted.keys)))


def _unterminated(change: TextChange, now: Document) -> bool:
    """Whether the result lacks its final newline, which belongs to whoever wrote the last line."""
    after = change.after
    untouched = now.unterminated == after.unterminated and now.keys[-2] == after.keys[-2]
    return change.wanted.unterminated if untouched else now.unterminated


def _join(lines: list[bytes], unterminated: bool) -> bytes:
    open_lines = [index for index, line in enumerate(lines) if not line.endswith(LF)]
    if open_lines:
        ending = prevailing_ending(b"".join(lines))
        for index in open_lines:
            if index < len(lines) - 1 or not unterminated:
                lines[index] += ending
    if unterminated and lines:
        lines[-1] = _with_ending(lines[-1], b"")
    return b"".join(lines)


def _with_ending(line: bytes, ending: bytes) -> bytes:
    return line.removesuffix(CRLF).removesuffix(LF) + ending if line.endswith(LF) else line
