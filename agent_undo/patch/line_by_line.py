"""The place rule: undo each line of a change where it stands, around the lines that were added among them.

A plain diff finds the lines, with no guard against look-alikes, so it is only for lines that the user named.
"""

from __future__ import annotations

from collections.abc import Sequence

from agent_undo.patch.align import likely_pairs
from agent_undo.patch.document import Document
from agent_undo.patch.hunks import compare
from agent_undo.patch.line_rules import places_in
from agent_undo.patch.outcome import Undone
from agent_undo.patch.pairing import atoms
from agent_undo.patch.trail import Hunk, TextChange
from agent_undo.patch.write import undo_hunk, write


def line_by_line(versions: Sequence[bytes], wanted: bytes, skips: bool = False) -> Undone | None:
    """None unless every line that the change wrote still stands, and every deleted one has its place.

    If it `skips`, those that do not are passed over.
    """
    after, goal = Document(versions[0]), Document(wanted)
    now, at = after, {index: index for index in range(len(after.keys))}
    for data in versions[1:]:
        last, now = now, Document(data)
        step = dict(likely_pairs(last, now))
        at = {index: step[place] for index, place in at.items() if place in step}
    hunks, spans = [], []
    for edit in compare(wanted, versions[0]):
        for atom in atoms(goal.keys[1:], after.keys[1:], edit):
            own = range(atom.new_start + 1, atom.new_start + atom.new_count + 1)
            if own or not edit.new_count:
                span = _standing(at, own)
            else:  # it returns beside a line that the same edit wrote
                seam = (
                    at.get(own.start) if atom.new_start == edit.new_start else at.get(own.start - 1, -1) + 1
                )
                span = range(seam, seam) if seam else None
            if span is None and skips:
                continue
            if span is None:
                return None
            hunks.append(Hunk(own, range(atom.old_start + 1, atom.old_start + atom.old_count + 1)))
            spans.append(span)
    change = TextChange(after, goal, hunks)
    data = write(change, now, (undo_hunk(change, hunk, now, span) for hunk, span in zip(hunks, spans)))
    places = tuple(place._replace(adjacent=True) for place in places_in(data, versions[-1]))
    return Undone(data, places, lambda: [data])


def _standing(at: dict[int, int], own: range) -> range | None:
    """Where these lines are now, if they are still together. For a seam, its two neighbours must be."""
    lines = own or range(own.start - 1, own.start + 1)
    first = at.get(lines.start, -len(lines))
    if any(at.get(index) != first + n for n, index in enumerate(lines)):
        return None
    return range(first, first + len(own)) if own else range(first + 1, first + 1)
