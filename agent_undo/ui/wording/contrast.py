"""An old and a new line side by side, cut around the words that differ."""

from __future__ import annotations

import re
from difflib import Match, SequenceMatcher

from agent_undo.ui import width

_ARROW = " → "
_WORD = re.compile(r"\w+(?:\.\d+)?|\s+|.", re.DOTALL)
_MOST_AROUND = 16  # words
_LEAST_LEFT_OUT = 3  # characters
_BEFORE_A_MATCH = 12  # characters


def contrast(old: str, new: str, room: int, needle: str = "") -> str:
    """Either line may be empty. One stands alone if otherwise the `needle` would not show."""
    room = max(room, 2 * width.LEAST_ROOM)
    text = _side_by_side(old, new, room) if old and new else ""
    if text and needle.casefold() in text.casefold():
        return text
    is_new = bool(new) and (needle.casefold() in new.casefold() or not old)
    line = new if is_new else old
    return width.cut(f"{'+' if is_new else '-'} {_from_match(line, needle, room)}", room) if line else ""


def _side_by_side(old: str, new: str, room: int) -> str:
    if old == new:
        return width.fit("", new, " (only spaces differ)", room)
    if width.cells(old + _ARROW + new) <= room:
        return old + _ARROW + new
    ours, theirs = _WORD.findall(old), _WORD.findall(new)
    shared = _shared_runs(ours, theirs)
    for around in range(_MOST_AROUND, 0, -1):
        was = _elided(ours, [range(run.a, run.a + run.size) for run in shared], around)
        now = _elided(theirs, [range(run.b, run.b + run.size) for run in shared], around)
        if width.cells(was + _ARROW + now) <= room:
            return was + _ARROW + now
    room -= len(_ARROW)
    was = width.cut(was, max(room // 2, room - width.cells(now)))
    return was + _ARROW + width.cut(now, room - width.cells(was))


def _shared_runs(ours: list[str], theirs: list[str]) -> list[Match]:
    """The runs of words that both lines have, and that are long enough to leave some out of."""
    runs = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    return [run for run in runs if run.size > 2]


def _elided(words: list[str], shared: list[range], around: int) -> str:
    """The line, with only this many words of each shared run beside what differs."""
    pieces = []
    done = 0
    for run in shared:
        start = run.start + (around if run.start else 0)
        stop = run.stop - (around if run.stop < len(words) else 0)
        if start < stop and len("".join(words[start:stop])) > _LEAST_LEFT_OUT:
            pieces.append("".join(words[done:start]))
            done = stop
    return "…".join(map(str.strip, [*pieces, "".join(words[done:])]))


def _from_match(line: str, needle: str, room: int) -> str:
    at = line.casefold().find(needle.casefold())
    return line if at + len(needle) < room - 3 else f"…{line[max(at - _BEFORE_A_MATCH, 0) :]}"
