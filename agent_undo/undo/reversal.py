"""The reverts that take back one of our own steps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from agent_undo.model import ABSENT, Kind, State
from agent_undo.store.records import Move, Piece, Step
from agent_undo.undo.next_steps import names_one_part
from agent_undo.undo.plan import Revert, linked
from agent_undo.undo.state import UndoState
from agent_undo.undo.targets import Target


def reversal(
    step: Step, parts: Mapping[int, Target], state: UndoState, now: Mapping[str, State]
) -> list[Revert]:
    """Where the files are as the step left them, it is run backwards. Elsewhere each hunk is followed."""
    reversed_since = {move.reverses for later in state.steps.done for move in later.moves}

    def stands(move: Move) -> bool:
        if not move.part:
            return move.change.id not in reversed_since
        return all(state.holds(move.part, piece) == move.applies for piece in pieces_of(move))

    def pieces_of(move: Move) -> frozenset[Piece]:
        return frozenset(filter(move.covers, state.steps.pieces_of(move.part, move.touched)))

    left = {side.path: side.after for move in step.moves for side in move.change.by_path()}
    changed = {path for path, result in left.items() if not _is_as_left(now[path], result)}
    changed.update(move.change.path for move in step.moves if not stands(move))
    changed = linked(step.moves, changed)
    reverts = []
    for move in step.moves:
        target = parts.get(move.part)
        if move.change.path not in changed:
            revert = Revert(
                move.change, move.ref, applies=move.marks and not move.applies, literal=True, marks=move.marks
            )
            if target:
                every = state.steps.pieces_of(move.part, move.touched)
                revert = replace(
                    revert, part=target.part, pieces=pieces_of(move), applies=not move.applies, every=every
                )
            reverts.append(revert)
        elif target:
            named = replace(target.only(pieces_of(move)), named=names_one_part(move.ref))
            reverts += state.reverts_for(named, not move.applies)
        elif not move.part and not move.marks and stands(move):
            reverts.append(Revert(move.change))
    return reverts


def _is_as_left(now: State, result: State) -> bool:
    # Other moves may have made a folder of its name.
    return now == result or (result == ABSENT and now.kind is Kind.FOLDER)
