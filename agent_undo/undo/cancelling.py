"""Changes that cancel out, as a stash and its pop do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from agent_undo.model import Change, State


def cancelling(changes: Iterable[Change]) -> set[int]:
    """The ids of the changes in each unbroken run that leaves its file as it found it."""
    by_path: dict[str, list[Change]] = defaultdict(list)
    for change in sorted(changes, key=lambda change: change.id):
        if not (change.source or change.unrecorded):
            by_path[change.path].append(change)
    found: set[int] = set()
    for chain in by_path.values():
        run: dict[State, Change] = {}  # by the state that each found
        for previous, change in zip((None, *chain), chain):
            if previous and previous.after != change.before:
                run.clear()
            run[change.before] = change
            while change.after in run:
                found.add(run.popitem()[1].id)
    return found
