"""Conflict markers in a plan.

The plan is made twice: once the later lines win each conflict, and once the undo does. A last move puts
markers around what differs. Written any earlier, they would stand in the way of the file's other reverts.
"""

from __future__ import annotations

from dataclasses import replace

from agent_undo.patch import markers, text
from agent_undo.patch.notebook import view
from agent_undo.store.records import Move
from agent_undo.undo.plan import Caution, Concern, Plan, writes_of
from agent_undo.undo.workspace import Workspace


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
        data = markers.weave(workspace.read(kept), workspace.read(write.after), label, path)
        change = replace(write, before=write.after, after=workspace.file(data, write.after.mode))
        if change.before != change.after:
            plan.moves.append(Move(replace(change, folders=()), applies=True, marks=True))
            plan.cautions.append(_caution(path, data))


def holds_markers(data: bytes) -> bool:
    return markers.OPENING in text.flatten(data)


def _caution(path: str, data: bytes) -> Caution:
    if cells := view.sources(path, data):
        numbers = [number for number, lines in enumerate(cells, 1) if markers.blocks(lines)]
        return Caution(path, Concern.MARKERS, cells=tuple(numbers))
    spans = tuple((block.start + 1, block.stop) for block in markers.blocks(text.split(data)))
    return Caution(path, Concern.MARKERS, spans=spans)
