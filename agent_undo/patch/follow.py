"""The rules that follow one hunk from one version to the next.

A block is the lines that the change wrote. A seam is the empty place that a deletion left.
A landmark is a line that occurs exactly once in each of the two versions.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from agent_undo.patch.align import Alignment
from agent_undo.patch.document import END, START, Document
from agent_undo.patch.reason import Reason
from agent_undo.patch.subsequence import common

_CALM = 24  # unchanged lines on each side that settle the matter
_REACH = 60  # how far to look for a landmark or for equal context
_AMPLE_CONTEXT = 3
_DISTINCTIVE = 12  # letters and digits
_CHANCE = 3
_SEAM_REACH = 5
_SEAM_DELETED = 3
_SIMILAR = 0.6


class Found(NamedTuple):
    start: int
    moved: bool = False


def follow(step: Alignment, span: range) -> Found | Reason:
    """Where the hunk that stands at `span` in the old version starts in the new one."""
    start = _undisturbed(step.old, step.new, span)
    if start is not None:
        return Found(start)
    return _follow_block(step, span) if span else _follow_seam(step, span.start)


def find_again(step: Alignment, span: range) -> Found | None:
    """A hunk that was lost for a while must come back in its old place, with its old context."""
    block = span or range(span.start - 1, span.start + 1)
    start = _aligned(step, block)
    if start is None or not _is_ours(step, block, start):
        return None
    sides = sum(map(bool, _context(step, block, start)))
    if sides == 2 or (sides == 1 and _occurrences(step, block) == (1, 1)):
        return Found(start + span.start - block.start)
    return None


def similar(a: bytes, b: bytes) -> bool:
    """Whether one line could be the other, lightly retyped."""
    a, b = a.strip().lower()[:200], b.strip().lower()[:200]
    return 2 * len(common(a, b)) >= _SIMILAR * (len(a) + len(b))


def _undisturbed(old: Document, new: Document, span: range) -> int | None:
    """The usual case needs no diff: nothing changed nearby, and landmarks hold the hunk in place."""
    top, bottom = max(span.start - _CALM, 0), min(span.stop + _CALM, len(old.keys))
    shift = _shift(old, new, span)
    if shift is None:
        shift = _shift(old, new, range(top, span.start))
        if shift is None or shift != _shift(old, new, range(span.stop, bottom)):
            return None
    # Far from its place as seen from both edges, it may have moved.
    if min(abs(shift), abs(len(new.keys) - len(old.keys) - shift)) > _CALM or top + shift < 0:
        return None
    return span.start + shift if old.keys[top:bottom] == new.keys[top + shift : bottom + shift] else None


def _shift(old: Document, new: Document, lines: range) -> int | None:
    """How far a landmark among these lines has shifted. Edges and long lines are the likeliest ones."""
    keys = old.keys[lines.start : lines.stop]
    for key in [*{START, END}.intersection(keys), *sorted(keys, key=len)[:-4:-1]]:
        if (row := old.locate(key)) is not None and (column := new.locate(key)) is not None:
            return column - row
    return None


def _follow_block(step: Alignment, block: range) -> Found | Reason:
    step.budget.spend(_REACH + len(block))
    if not all(step.old.keys[index] in step.new.counts for index in block):
        return Reason.CHANGED
    start = _aligned(step, block)
    if start is not None and _is_ours(step, block, start):
        return Found(start)
    start = _moved_to(step, block)
    if start is not None:
        return Found(start, moved=True)
    before, now = _occurrences(step, block)
    return Reason.CHANGED if now < before else Reason.AMBIGUOUS


def _aligned(step: Alignment, block: range) -> int | None:
    """Where every shortest diff puts the block, whole and in one piece."""
    start = step.match(block.start)
    if start is None or any(step.match(index) != start + n for n, index in enumerate(block)):
        return None
    return start


def _is_ours(step: Alignment, block: range, start: int) -> bool:
    """A diff will gladly pair a block with its look-alike, so the context has to agree."""
    if not _undisputed(step, block, start):
        return False
    above, below = _context(step, block, start)
    if min(above, below) >= _AMPLE_CONTEXT:
        return True
    before, now = _occurrences(step, block)
    if before == now == 1:
        return True
    if now < before and not (above and below):
        return False
    run = step.old.keys[block.start - above : block.stop + below]
    return _distinctive(run) or any(_is_landmark(step.old, step.new, key) for key in run)


def _undisputed(step: Alignment, block: range, start: int) -> bool:
    """No landmark ties the block to another place, or the place to another block."""
    place = range(start, start + len(block))
    return _ties(step.old, step.new, block) <= {start} and _ties(step.new, step.old, place) <= {block.start}


def _ties(here: Document, there: Document, block: range) -> set[int]:
    """The places in `there` that unchanged lines join to the block's nearest landmark, up and down."""
    places = set()
    upwards = range(block.stop - 1, max(block.start - _REACH, -1), -1)
    downwards = range(block.start, min(block.stop + _REACH, len(here.keys)))
    for indexes in (upwards, downwards):
        mark = _first_landmark(here, there, indexes)
        if mark is not None:
            shift = there.unique[here.keys[mark]] - mark
            low, high = min(mark, block.start), max(mark + 1, block.stop)
            if low + shift >= 0 and here.keys[low:high] == there.keys[low + shift : high + shift]:
                places.add(block.start + shift)
    return places


def _moved_to(step: Alignment, block: range) -> int | None:
    """Unique is not the same as ours: it may be a copy, unless the old place closed up."""
    places = _ties(step.old, step.new, block)
    if len(places) != 1:
        return None
    (start,) = places
    before, now = _occurrences(step, block)
    if before != now or not _undisputed(step, block, start):
        return None
    above, below = _context(step, block, start, reach=len(step.old.keys))
    run = range(block.start - above, block.stop + below)
    step.budget.spend(len(run))
    if _distinctive(step.old.keys[run.start : run.stop]) and _closed_up(step, block, run):
        return start
    return None


def _closed_up(step: Alignment, block: range, run: range) -> bool:
    """The lines that stood around the moved run now touch, in one place, as they never did before."""
    old, new, budget = step.old, step.new, step.budget
    # The run may have picked up a few lines that are equal by chance.
    tops = range(run.start, min(run.start + _CHANCE, block.start) + 1)
    bottoms = range(max(run.stop - _CHANCE, block.stop), run.stop + 1)
    for top, bottom, width in product(tops, bottoms, (1, 2, 4)):
        above, below = old.keys[max(top - width, 0) : top], old.keys[bottom : bottom + width]
        if any(map(bytes.strip, above)) and any(map(bytes.strip, below)):
            joint = above + below
            if new.occurrences(joint, budget) == 1 and not old.occurrences(joint, budget):
                return True
    return False


def _follow_seam(step: Alignment, seam: int) -> Found | Reason:
    """A seam goes with its two neighbours, or with one if the other was only touched."""
    found = _follow_block(step, range(seam - 1, seam + 1))
    if isinstance(found, Found):
        return Found(found.start + 1, found.moved)
    above, below = step.match(seam - 1), step.match(seam)
    if above is not None and below is not None:
        return Reason.SEAM if below > above + 1 else Reason.AMBIGUOUS
    if above is not None and _holds_seam(step, seam - 1, above, +1):
        return Found(above + 1)
    if below is not None and _holds_seam(step, seam, below, -1):
        return Found(below)
    return Reason.SURROUNDINGS


def _holds_seam(step: Alignment, survivor: int, place: int, direction: int) -> bool:
    """Across the seam from the survivor, a few lines were deleted or retyped, and none moved away."""
    if not _is_ours(step, range(survivor, survivor + 1), place):
        return False
    old, new = step.old, step.new
    for distance in range(2, _SEAM_REACH + 2):  # an edge always matches, so this stays in the file
        resumes = step.match(survivor + direction * distance)
        if resumes is not None:
            break
    else:
        return False
    gone = [old.keys[survivor + direction * n] for n in range(1, distance)]
    came = range(place + direction, resumes, direction)
    if came and new.keys[came[0]] == gone[0]:
        return False  # the neighbour itself is in doubt
    if any(key.strip() and new.counts[key] >= old.counts[key] for key in gone):
        return False
    if not came:
        return len(gone) <= _SEAM_DELETED
    return len(came) == len(gone) == 1 or similar(gone[0], new.keys[came[0]])


def _context(step: Alignment, block: range, start: int, reach: int = _REACH) -> tuple[int, int]:
    """How many equal lines lie above and below the block. An edge counts as one."""
    old, new, stop = step.old.keys, step.new.keys, start + len(block)
    most_above = min(reach, block.start, start)
    most_below = min(reach, len(old) - block.stop, len(new) - stop)
    above = below = 0
    while above < most_above and old[block.start - above - 1] == new[start - above - 1]:
        above += 1
    while below < most_below and old[block.stop + below] == new[stop + below]:
        below += 1
    return above, below


def _occurrences(step: Alignment, block: range) -> tuple[int, int]:
    keys = step.old.keys[block.start : block.stop]
    return step.old.occurrences(keys, step.budget), step.new.occurrences(keys, step.budget)


def _is_landmark(here: Document, there: Document, key: bytes) -> bool:
    return key in here.unique and key in there.unique


def _first_landmark(here: Document, there: Document, indexes: range) -> int | None:
    return next((index for index in indexes if _is_landmark(here, there, here.keys[index])), None)


def _distinctive(keys: Iterable[bytes]) -> bool:
    letters = 0
    for key in keys:
        letters += sum(map(str.isalnum, key[:200].decode(errors="ignore")))
        if letters >= _DISTINCTIVE:
            return True
    return False
