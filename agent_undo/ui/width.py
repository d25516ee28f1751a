"""Fitting text to a terminal's columns."""

from __future__ import annotations

import shutil
import unicodedata

from agent_undo.ui.lines import clean

_WITH_NO_TERMINAL = 120
_NARROWEST = 40
LEAST_ROOM = 16  # that a cut text keeps. Past that, its line wraps


def of_terminal() -> int:
    """By COLUMNS, which Claude Code gives its hooks, or else by standard output."""
    return within(shutil.get_terminal_size((_WITH_NO_TERMINAL, 0)).columns, margin=0)


def within(columns: int, margin: int) -> int:
    return max(columns - margin, _NARROWEST)


def cells(text: str) -> int:
    text = clean(text)
    return len(text) if text.isascii() else sum(map(_cells_of, text))


def rows(text: str, width: int) -> int:
    """How many rows a line takes. Wrapping at spaces wastes some of each."""
    used = cells(text)
    return 1 if used <= width else -(-used // (width - width // 8))


def cut(text: str, room: int, keep_end: bool = False) -> str:
    """The text on one line, with an ellipsis where it had to be cut."""
    text = clean(text.replace("\t", " "))
    if cells(text[: 2 * room + 2]) <= room and len(text) <= 2 * room + 2:
        return text
    kept = []
    for character in reversed(text) if keep_end else text:
        room -= _cells_of(character)
        if room < 1:
            break
        kept.append(character)
    return "…" + "".join(reversed(kept)) if keep_end else "".join(kept).rstrip() + "…"


def fit(head: str, middle: str, tail: str, width: int, keep_end: bool = False) -> str:
    """The three together, with the middle cut so that they fit."""
    return head + cut(middle, max(width - cells(head + tail), LEAST_ROOM), keep_end) + tail


def _cells_of(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
