"""Comparing contents as sets of lines, to tell where they went and whether they are back."""

from __future__ import annotations

from agent_undo.patch import text

Lines = frozenset[bytes]


def lines_of(data: bytes) -> Lines:
    """The lines that say something, without their indentation. A binary file is one line."""
    if not text.is_text(data):
        return frozenset({data})
    return frozenset(filter(None, map(bytes.strip, data.splitlines())))


def is_mostly_in(some: Lines, others: Lines) -> bool:
    return 2 * len(some & others) > len(some)


def resembles(old: bytes, new: bytes) -> bool:
    """Whether `new` is `old`, perhaps edited, and not another file."""
    return is_mostly_in(lines_of(old), lines_of(new))
