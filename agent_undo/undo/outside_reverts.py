"""Files that someone else returned to an earlier state, as /rewind does, and that were edited since."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from agent_undo.model import Change, State
from agent_undo.patch import text
from agent_undo.store.objects import Damaged, Objects
from agent_undo.store.project import Project
from agent_undo.undo import disk


def outside_reverts(
    project: Project, recorded: Iterable[Change], outside: Iterable[Change], now: Mapping[str, State]
) -> Iterator[Change]:
    """The outside changes that set a file back, unless what they took out has returned, as from a stash."""

    @cache
    def present_lines(path: str) -> Counter[bytes]:
        _, data = disk.state_at(project, path)  # the user's latest save may not be stored yet
        return Counter(text.split(data))

    left_at: dict[tuple[str, str], int] = {}
    for side in (side for change in recorded for side in change.by_path()):
        left_at.setdefault((side.path, side.before.blob), side.id)
    for change in outside:
        state = now.get(change.path)
        sets_back = left_at.get((change.path, change.after.blob), change.id) < change.id
        if not (sets_back and change.rewrites_file and state and state.blob):
            continue
        if _holds(project.objects, change, present_lines(change.path)):
            yield change


def _holds(objects: Objects, change: Change, present: Counter[bytes]) -> bool:
    """Whether the file still lacks the lines that the change took out, or else has those that it put in."""
    try:
        old = Counter(text.split(objects.get(change.before.blob)))
        new = Counter(text.split(objects.get(change.after.blob)))
    except Damaged:
        return False
    if removed := old - new:
        return all(present[line] <= new[line] for line in removed)
    return old != new and all(present[line] >= new[line] for line in new - old)
