"""The rules that follow one hunk from one version to the next.

A block is the lines that the change wrote. A seam is the empty place that a deletion left.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

from agent_undo.patch.align import Alignment
from agent_undo.patch.document import END, START, Document
from agent_undo.patch.evidence import (
    NEARBY,
    REACH,
    context,
    distinctive,
    is_ours,
    occurrences,
    similar,
    ties,
    undisputed,
)
from agent_undo.patch.reason import Reason

_CALM = 24  # unchanged lines on each side that settle the matter
_RETURNED = 8  # unchanged lines on each side that no stray copy brings along
_CHANCE = 3  # lines at each end of a moved run that may be equal by chance
_SEAM_DELETED = 3  # the most lines that may have gone from one side of a seam


class Found(NamedTuple):
    start: int
    moved: bool = False


def follow(step: Alignment, span: range) -> Found | Reason:
    """Where the hunk that stands at `span` in the old version starts in the new one."""
    start = _undisturbed(step.old, step.new, span)
    if start is not None:
        return Found(start)
    return _follow_block(step, span) if span else _follow_seam(step, span.start)


def find_again(step: Alignment, span: range, previous: Document) -> Found | None:
    """Find a hunk that was lost for a while. It must come back in its old place, with its old context."""
    block = footprint(span)
    start = _aligned(step, block)
    if start is None or not is_ours(step, block, start):
        return None
    above, below = context(step, block, start)
    before, now = occurrences(step, block)
    if now == previous.occurrences(step.old.keys[block.start : block.stop], step.budget):
        # The text did not come back just now, so this may be a copy that was turned down before.
        back = above >= min(_RETURNED, block.start) and below >= min(
            _RETURNED, len(step.old.keys) - block.stop
        )
    else:
        back = bool(above and below) or (bool(above or below) and before == now == 1)
    return Found(start + span.start - block.start) if back else None


def footprint(span: range) -> range:
    """The lines that show where a hunk is: its own, or the two neighbours of a seam."""
    return span or range(span.start - 1, span.start + 1)


def _undisturbed(old: Document, new: Document, span: range) -> int | None:
    """The hunk's place in the usual case, with no diff: nothing changed nearby, and landmarks hold it."""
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
    step.budget.spend(2 * REACH + len(block))
    if not all(step.old.keys[index] in step.new.counts for index in block):
        return Reason.CHANGED
    start = _aligned(step, block)
    if start is not None and is_ours(step, block, start):
        return Found(start)
    start = _moved_to(step, block)
    if start is not None:
        return Found(start, moved=True)
    before, now = occurrences(step, block)
    return Reason.CHANGED if now < before else Reason.AMBIGUOUS


def _aligned(step: Alignment, block: range) -> int | None:
    """Where every shortest diff puts the block, whole and in one piece."""
    start = step.match(block.start)
    if start is None or any(step.match(index) != start + n for n, index in enumerate(block)):
        return None
    return start


def _moved_to(step: Alignment, block: range) -> int | None:
    """Where the block moved to. A unique match may be a copy, unless the old place closed up."""
    places = ties(step.old, step.new, block)
    if len(places) != 1:
        return None
    (start,) = places
    before, now = occurrences(step, block)
    if before != now or not undisputed(step, block, start):
        return None
    above, below = context(step, block, start, reach=len(step.old.keys))
    run = range(block.start - above, block.stop + below)
    step.budget.spend(len(run))
    if distinctive(step.old.keys[run.start : run.stop]) and _closed_up(step, block, run):
        return start
    return None


def _closed_up(step: Alignment, block: range, run: range) -> bool:
    """Whether the lines around the moved run now touch, in one place, as they never did before."""
    old, new, budget = step.old, step.new, step.budget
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
    """Where a seam is now. It goes with its two neighbours, or with one if the other was only touched."""
    found = _follow_block(step, footprint(range(seam, seam)))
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
    """Whether, across the seam from the survivor, a few lines were deleted or retyped and none moved away."""
    if not is_ours(step, range(survivor, survivor + 1), place):
        return False
    old, new = step.old, step.new
    for distance in range(2, NEARBY + 2):  # an edge always matches, so this stays in the file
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
