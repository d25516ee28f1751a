"""The old and the new line that best tell what a hunk did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

from agent_undo.app.contents import Sides
from agent_undo.patch import text
from agent_undo.patch.hunks import Edit
from agent_undo.patch.pairing import alike

_LONGEST = 400
_BEFORE = 60  # characters that a cut line keeps before the difference
_MOST_PAIRED = 12  # lines of each side


def first_difference(sides: Sides, edits: Sequence[Edit], needle: str = "") -> tuple[str, str]:
    """Either is empty where lines were only added or removed. A `needle` picks the lines that hold it."""
    found = needle.casefold()
    pairs = (pair for edit in edits for pair in _pairs(sides, edit, found) if any(pair))
    old, new = next(pairs, ("", ""))
    at = next((index for index, pair in enumerate(zip_longest(old, new)) if pair[0] != pair[1]), 0)
    if found and not (old and new):
        at = (old or new).casefold().find(found)
    start = max(0, at - _BEFORE) if max(len(old), len(new)) > _LONGEST else 0
    return _cut(old, start), _cut(new, start)


def _pairs(sides: Sides, edit: Edit, needle: str) -> Iterator[tuple[str, str]]:
    """The edit's lines, those that were rewritten coming first."""
    old = _with_text(sides[0][edit.old_start : edit.old_start + edit.old_count], needle)
    new = _with_text(sides[1][edit.new_start : edit.new_start + edit.new_count], needle)
    paired = alike(old, new) if len(old) * len(new) > 1 else []
    candidates = [(old[i], new[j]) for i, j in paired if old[i].strip() != new[j].strip()]
    for pair in (*candidates, (b"".join(old[:1]), b"".join(new[:1]))):
        was, now = (text.readable(line).strip() for line in pair)
        if needle in was.casefold() or needle in now.casefold():
            yield was, now


def _with_text(lines: list[bytes], needle: str) -> list[bytes]:
    """Some lines that are not blank, those that hold the needle first."""
    holding = (line for line in lines if needle and needle in text.readable(line).casefold())
    return list(islice(chain(islice(holding, 1), filter(bytes.strip, lines)), _MOST_PAIRED))


def _cut(line: str, start: int) -> str:
    if not line:
        return ""
    return "…" * bool(start) + line[start : start + _LONGEST] + "…" * (len(line) > start + _LONGEST)
