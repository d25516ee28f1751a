"""The last checks: a hunk that was found may still be unsafe to undo."""

from __future__ import annotations

from collections.abc import Sequence

from agent_undo.patch.document import Document
from agent_undo.patch.evidence import changed_depth
from agent_undo.patch.follow import Found
from agent_undo.patch.reason import Reason
from agent_undo.patch.trail import Hunk, Lost, Position, TextChange

_NEAR = 8


def obstacles(change: TextChange, positions: Sequence[Position], now: Document) -> dict[int, Reason]:
    """Why each hunk, by number, cannot be undone in this version."""
    reasons, found = {}, {}
    for number, (hunk, position) in enumerate(zip(change.hunks, positions)):
        if isinstance(position, Lost):
            reasons[number] = position.reason
        elif reindented(change, hunk, now, position.start):
            reasons[number] = Reason.REINDENTED
        else:
            found[number] = position
    return reasons | dict.fromkeys(_overlapping(change.hunks, found), Reason.OVERLAP)


def neighbours_changed(change: TextChange, hunk: Hunk, now: Document, start: int) -> bool:
    was, span = change.after.keys, hunk.at(start)
    return was[hunk.after.start - 1] != now.keys[start - 1] or was[hunk.after.stop] != now.keys[span.stop]


def reindented(change: TextChange, hunk: Hunk, now: Document, start: int) -> bool:
    """Whether the code around the hunk changed depth, so that the old lines might return at the wrong one."""
    was, near = _near(change.after, hunk.after), _near(now, hunk.at(start))
    if was == near or _vouches_for_depth(change, hunk, now, start):
        return False
    if changed_depth(was, near):
        return True
    beside = ((hunk.after.start - 1, start - 1), (hunk.after.stop, hunk.at(start).stop))
    return any(_differ_in_depth(change.after.keys[i], now.keys[j]) for i, j in beside)


def _vouches_for_depth(change: TextChange, hunk: Hunk, now: Document, start: int) -> bool:
    """Whether any re-indent that would have reached the old lines would have changed the hunk's own."""
    own = [key for key in change.after.keys[hunk.after.start : hunk.after.stop] if key.strip()]
    old = change.wanted.keys[hunk.wanted.start : hunk.wanted.stop]
    if not own or (any(map(_is_indented, old)) and not any(map(_is_indented, own))):
        return False
    # A re-indent can also turn another line into the likeness of ours.
    unmistakable = any(key in change.after.unique and key in now.unique for key in own)
    return unmistakable or not neighbours_changed(change, hunk, now, start)


def _overlapping(hunks: Sequence[Hunk], found: dict[int, Found]) -> list[int]:
    """The hunks that claim one place.

    Hunks may touch, but a seam that touches another hunk has a known order only if neither moved.
    """
    clashes = []
    spans = {number: hunks[number].at(position.start) for number, position in found.items()}
    order = sorted(spans, key=lambda number: (spans[number].start, spans[number].stop))
    for first, second in zip(order, order[1:]):
        a, b = spans[first], spans[second]
        in_doubt = not (a and b) and (first > second or found[first].moved or found[second].moved)
        if a.stop > b.start or (a.stop == b.start and in_doubt):
            clashes += [first, second]
    return clashes


def _near(document: Document, span: range) -> list[bytes]:
    return document.keys[max(span.start - _NEAR, 0) : span.stop + _NEAR]


def _is_indented(key: bytes) -> bool:
    return key[:1].isspace() and not key.isspace()


def _differ_in_depth(a: bytes, b: bytes) -> bool:
    return a != b and a.lstrip() == b.lstrip() != b""
