"""Which way the user settled our conflict markers. Unless for the old lines, that undo never happened."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress

from agent_undo.model import Change, State
from agent_undo.patch.markers import holds_markers
from agent_undo.patch.notebook.view import line_counts
from agent_undo.store.history import Steps
from agent_undo.store.objects import Damaged, Objects
from agent_undo.store.records import Move, Step


def turned_down(
    objects: Objects, steps: Steps, changes: Iterable[Change], now: Mapping[str, State]
) -> set[int]:
    """The ids of the forced moves whose side did not stay. `changes` are all those to these files."""
    marks = [(move, step) for path in now for move, step in steps.moves_on.get(path, ()) if move.marks]
    removed = {move.reverses for move, _ in marks}
    ordered = sorted(changes, key=lambda change: change.id) if marks else []
    found = set()
    for move, step in marks:
        if move.applies and move.change.id not in removed:
            path = move.change.path
            later = (each for each in ordered if each.path == path and each.id > move.change.id)
            states = [*(state for each in later for state in (each.before, each.after)), now[path]]
            with suppress(Damaged):
                found |= _turned_down(objects, move, step, states)
    return found


def _turned_down(objects: Objects, marking: Move, step: Step, later: list[State]) -> set[int]:
    """Judged by the first version that is free of the markers, so that no later edit changes the answer."""
    path = marking.change.path
    versions = (objects.get(state.blob) for state in later if state.blob)
    settled = next((data for data in versions if not holds_markers(data)), None)
    if settled is None:
        return set()
    result, forced = line_counts(path, settled), line_counts(path, objects.get(marking.change.before.blob))
    found = set()
    for change in (move.change for move in step.moves if move.forced and move.change.path == path):
        upper, lower = (line_counts(path, objects.get(state.blob)) for state in (change.before, change.after))
        # Where the undo only removed lines, those tell.
        telling, differing = (
            (lower - upper, forced - result) if lower - upper else (upper - lower, result - forced)
        )
        if 2 * sum((telling & differing).values()) > sum(telling.values()):
            found.add(change.id)
    return found
