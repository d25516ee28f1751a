"""Files that someone else returned to an earlier state, as /rewind does, and that were edited since."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from agent_undo.model import Change, State
from agent_undo.patch import text
from agent_undo.store.objects import Damaged, Objects


def outside_reverts(
    objects: Objects, recorded: Iterable[Change], outside: Iterable[Change], now: Mapping[str, State]
) -> Iterator[Change]:
    """The outside changes that set a file back, unless what they took out has returned, as from a stash."""
    left_at: dict[tuple[str, str], int] = {}
    for change in recorded:
        left_at.setdefault((change.path, change.before.blob), change.id)
    for change in outside:
        state = now.get(change.path)
        sets_back = left_at.get((change.path, change.after.blob), change.id) < change.id
        if sets_back and change.rewrites_file and state and state.blob and _holds(objects, change, state):
            yield change


def _holds(objects: Objects, change: Change, now: State) -> bool:
    """Whether the file still lacks the lines that the change took out, or else has those that it put in."""
    try:
        old, new, present = (
            Counter(text.split(objects.get(s.blob))) for s in (change.before, change.after, now)
        )
    except Damaged:
        return False
    if removed := old - new:
        return all(present[line] <= new[line] for line in removed)
    return old != new and all(present[line] >= new[line] for line in new - old)
