"""The block rule: a block that the change added still stands whole, and another was added beside it.

An insertion can slide over equal lines, so the diff's hunk often straddles the new neighbour.
"""

from __future__ import annotations

from collections.abc import Iterable

from agent_undo.patch.align import Alignment
from agent_undo.patch.evidence import REACH, distinctive, occurrences
from agent_undo.patch.indentation import indentation
from agent_undo.patch.subsequence import equal_run
from agent_undo.patch.trail import Hunk, TextChange

_CLOSING = (b")", b"]", b"}", b"</", b"*")
_MOST_SLIDES = 60


def as_seen(change: TextChange, hunk: Hunk) -> list[Hunk]:
    """The slides of an insertion that a person would call the block, the lowest first.

    They differ only in which blank lines they take. There are none unless the hunk is a plain insertion.
    """
    keys = change.after.keys
    new, old = (
        keys[hunk.after.start : hunk.after.stop],
        change.wanted.keys[hunk.wanted.start : hunk.wanted.stop],
    )
    size = len(new) - len(old)
    if size <= 0:
        return []
    head, tail = equal_run(new, old, len(old)), equal_run(reversed(new), reversed(old), len(old))
    offsets = range(head, len(old) - tail - 1, -1)
    blocks = {
        offset: range(hunk.after.start + offset, hunk.after.start + offset + size) for offset in offsets
    }
    if not 0 < len(blocks) <= _MOST_SLIDES or not distinctive(new[head : head + size]):
        return []
    core = min((_core(keys, block) for block in blocks.values()), key=lambda core: _oddness(keys, core))
    seams = {offset: hunk.wanted.start + offset for offset in offsets if _core(keys, blocks[offset]) == core}
    return [Hunk(blocks[offset], range(seam, seam)) for offset, seam in seams.items()]


def find_block(change: TextChange, hunk: Hunk, step: Alignment) -> range | None:
    """The lines of the new version that are the block."""
    old, new = step.old.keys, step.new.keys
    slides = as_seen(change, hunk)
    if not slides:
        return None
    core = _core(old, slides[0].after)
    if occurrences(step, core) != (1, 1):
        return None
    lines = old[core.start : core.stop]
    start = next(at for at, key in enumerate(new) if key == lines[0] and new[at : at + len(lines)] == lines)
    place = range(start, start + len(core))
    if not _only_gained_neighbours(step, core, place) or _was_extended(step, core, place):
        return None
    for block in (slide.after for slide in slides):
        span = range(block.start + start - core.start, block.stop + start - core.start)
        if new[span.start : span.stop] == old[block.start : block.stop]:
            return span
    return None


def _core(keys: list[bytes], block: range) -> range:
    filled = [index for index in block if keys[index].strip()]
    return range(filled[0], filled[-1] + 1)


def _oddness(keys: list[bytes], core: range) -> tuple[bool, int, int]:
    """How unlike a whole block these lines are: one starts far left, with no closing mark, between gaps."""
    first = keys[core.start]
    touching = sum(
        0 < index < len(keys) - 1 and bool(keys[index].strip()) for index in (core.start - 1, core.stop)
    )
    return first.lstrip().startswith(_CLOSING), len(indentation(first)), touching


def _only_gained_neighbours(step: Alignment, core: range, place: range) -> bool:
    """Whether all that stood around the block still does, on the same side, and something has joined it."""
    old, new = step.old.keys, step.new.keys
    above = _held(step, range(core.start - 1, max(core.start - REACH, -1), -1), range(place.start))
    below = _held(step, range(core.stop, min(core.stop + REACH, len(old))), range(place.stop, len(new)))
    if above is None or below is None:
        return False
    sides = [
        (old[above[0] : core.start], new[above[1] : place.start]),
        (old[core.stop : below[0] + 1], new[place.stop : below[1] + 1]),
    ]
    return all(_lies_in(was, now) for was, now in sides) and any(was != now for was, now in sides)


def _held(step: Alignment, lines: range, side: range) -> tuple[int, int] | None:
    """The first of these lines that is a certain match on that side, and its match."""
    for index in lines:
        match = step.match(index)
        if match is not None and match in side and step.old.keys[index].strip():
            return index, match
    return None


def _lies_in(some: Iterable[bytes], others: Iterable[bytes]) -> bool:
    rest = iter(others)
    return all(key in rest for key in some)


def _was_extended(step: Alignment, core: range, place: range) -> bool:
    """Whether new lines below it lie deeper than it starts. They are part of it, and could not stay alone."""
    was = next(filter(bytes.strip, step.old.keys[core.stop :]))
    now = next(filter(bytes.strip, step.new.keys[place.stop :]))
    return now != was and len(indentation(now)) > len(indentation(step.old.keys[core.start]))
