"""Conflict markers in a plan.

The plan is made twice: once the later lines win each conflict, and once the undo does. A last move puts
markers around what differs. Written any earlier, they would stand in the way of the file's other reverts.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agent_undo.patch import markers, text
from agent_undo.patch.notebook import cells, view
from agent_undo.store.records import Move
from agent_undo.undo.plan import Caution, Concern, Plan, Revert, writes_of
from agent_undo.undo.workspace import Workspace

_MOST_PIECES = 50


def mark(plan: Plan, workspace: Workspace, yielding: Workspace) -> None:
    """Add the moves that write the markers. `yielding` holds the files as the later lines would have them."""
    for path, write in writes_of(plan.moves).items():
        forced = [move for move in plan.moves if move.forced and move.change.path == path]
        kept = yielding.track(path).now
        if not (forced and kept.blob and write.after.blob) or kept.blob == write.after.blob:
            continue
        label = " ".join(
            ["with" if forced[0].applies else "without", *dict.fromkeys(move.ref for move in forced)]
        )
        sides, weave = (
            (workspace.read(kept), workspace.read(write.after)),
            partial(markers.weave, label=label),
        )
        data = cells.woven(path, *sides, weave) or weave(*sides)
        change = replace(write, before=write.after, after=workspace.file(data, write.after.mode))
        if change.before != change.after:
            plan.moves.append(Move(replace(change, folders=()), applies=True, marks=True))
            plan.cautions.append(_caution(path, data))


def hunk_by_hunk(plan: Plan, reverts: Sequence[Revert]) -> list[Revert]:
    """The reverts, with each that was forced split up, so that the journal says which hunks have markers."""
    forced = {move.part for move in plan.moves if move.forced}
    split = []
    for revert in reverts:
        is_first = revert.part and revert.origin.id == revert.part.change.id
        if not (is_first and revert.origin.id in forced and 1 < len(revert.pieces) <= _MOST_PIECES):
            split.append(revert)
            continue
        applied = revert.applied
        for piece in sorted(revert.pieces, key=lambda piece: piece.hunk):
            split.append(
                replace(revert, pieces=frozenset([piece]), whole=False, applied=applied, latest=None)
            )
            applied -= {piece}
    return split


def _caution(path: str, data: bytes) -> Caution:
    if sources := view.sources(path, data):
        numbers = [number for number, lines in enumerate(sources, 1) if markers.blocks(lines)]
        return Caution(path, Concern.MARKERS, cells=tuple(numbers))
    spans = tuple((block.start + 1, block.stop) for block in markers.blocks(text.split(data)))
    return Caution(path, Concern.MARKERS, spans=spans)
