"""Weighs whether a block of the old version and a place in the new one are the same lines.

A landmark is a line that occurs exactly once in each of the two versions.
"""

from __future__ import annotations

from collections.abc import Iterable

from agent_undo.patch.align import Alignment
from agent_undo.patch.document import Document
from agent_undo.patch.subsequence import Pair, common

REACH = 60  # how far to look for a landmark or for equal context
NEARBY = 5
_AMPLE_CONTEXT = 3
_DISTINCTIVE = 12  # letters and digits
SIMILAR = 0.6


def is_ours(step: Alignment, block: range, start: int) -> bool:
    """Whether the block there is the hunk.

    A diff will gladly pair a block with its look-alike, so the context has to agree.
    """
    if not undisputed(step, block, start) or _rivalled_at_another_depth(step, block, start):
        return False
    above, below = context(step, block, start)
    if min(above, below) >= _AMPLE_CONTEXT:
        return True
    before, now = occurrences(step, block)
    if before == now == 1:
        return bool(above or below) or _in_company(step, block, start)
    if now < before and not (above and below):
        return False
    run = step.old.keys[block.start - above : block.stop + below]
    return distinctive(run) or any(_is_landmark(step.old, step.new, key) for key in run)


def undisputed(step: Alignment, block: range, start: int) -> bool:
    """Whether no landmark ties the block to another place, or the place to another block."""
    place = range(start, start + len(block))
    return ties(step.old, step.new, block) <= {start} and ties(step.new, step.old, place) <= {block.start}


def ties(here: Document, there: Document, block: range) -> set[int]:
    """The places in `there` that unchanged lines join to the block's nearest landmark, up and down."""
    places = set()
    upwards = range(block.stop - 1, max(block.start - REACH, -1), -1)
    downwards = range(block.start, min(block.stop + REACH, len(here.keys)))
    for indexes in (upwards, downwards):
        mark = _first_landmark(here, there, indexes)
        if mark is not None:
            shift = there.unique[here.keys[mark]] - mark
            low, high = min(mark, block.start), max(mark + 1, block.stop)
            if low + shift >= 0 and here.keys[low:high] == there.keys[low + shift : high + shift]:
                places.add(block.start + shift)
    return places


def _rivalled_at_another_depth(step: Alignment, block: range, start: int) -> bool:
    """Whether the original may have been re-indented, which leaves a copy as the only exact match."""
    top, left = max(block.start - REACH, 0), max(start - REACH, 0)
    own, stop = step.old.keys[block.start : block.stop], start + len(block)
    new, bare = step.new.keys[left : stop + REACH], [key.lstrip() for key in own]
    now = list(map(bytes.lstrip, new))
    starts = (at for at, key in enumerate(now[: len(now) - len(own) + 1]) if key == bare[0])
    rivals = [at for at in starts if now[at : at + len(own)] == bare and new[at : at + len(own)] != own]
    if not rivals:
        return False
    old = step.old.keys[top : block.stop + REACH]
    if changed_depth(old, new):
        return True
    was = list(map(bytes.lstrip, old))
    inner = range(block.start - top, block.stop - top)
    step.budget.spend(len(rivals) * REACH)
    ours = sum(_equal_around(was, now, inner, start - left, REACH))
    return any(sum(_equal_around(was, now, inner, at, REACH)) > ours for at in rivals)


def changed_depth(was: list[bytes], now: list[bytes]) -> bool:
    """Whether one of these lines now exists only with other indentation."""
    went = {key.lstrip() for key in set(was) - set(now)}
    came = {key.lstrip() for key in set(now) - set(was)}
    return bool(went & came - {b""})


def _in_company(step: Alignment, block: range, start: int) -> bool:
    """Whether a line near this one is still near it. Alone, a short line can outlive a rewrite by chance."""
    if distinctive(step.old.keys[block.start : block.stop]):
        return True
    above = range(max(block.start - NEARBY, 0), block.start)
    below = range(block.stop, min(block.stop + NEARBY, len(step.old.keys)))
    near = range(start - NEARBY, start + len(block) + NEARBY)
    return any(step.old.keys[index].strip() and step.match(index) in near for index in (*above, *below))


def context(step: Alignment, block: range, start: int, reach: int = REACH) -> Pair:
    """How many equal lines lie above and below the block. An edge counts as one."""
    return _equal_around(step.old.keys, step.new.keys, block, start, reach)


def occurrences(step: Alignment, block: range) -> tuple[int, int]:
    keys = step.old.keys[block.start : block.stop]
    return step.old.occurrences(keys, step.budget), step.new.occurrences(keys, step.budget)


def distinctive(keys: Iterable[bytes]) -> bool:
    letters = 0
    for key in keys:
        letters += sum(map(str.isalnum, key[:200].decode(errors="ignore")))
        if letters >= _DISTINCTIVE:
            return True
    return False


def similar(a: bytes, b: bytes) -> bool:
    """Whether one line could be the other, lightly retyped."""
    return likeness(a, b) >= SIMILAR


def likeness(a: bytes, b: bytes) -> float:
    """The share of their characters that two lines have in common, from 0 to 1."""
    a, b = a.strip().lower()[:200], b.strip().lower()[:200]
    return 2 * len(common(a, b)) / (len(a) + len(b)) if a or b else 1


def _equal_around(old: list[bytes], new: list[bytes], block: range, start: int, reach: int) -> Pair:
    stop = start + len(block)
    most_above = min(reach, block.start, start)
    most_below = min(reach, len(old) - block.stop, len(new) - stop)
    above = below = 0
    while above < most_above and old[block.start - above - 1] == new[start - above - 1]:
        above += 1
    while below < most_below and old[block.stop + below] == new[stop + below]:
        below += 1
    return above, below


def _is_landmark(here: Document, there: Document, key: bytes) -> bool:
    return key in here.unique and key in there.unique


def _first_landmark(here: Document, there: Document, indexes: range) -> int | None:
    return next((index for index in indexes if _is_landmark(here, there, here.keys[index])), None)
