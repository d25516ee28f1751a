"""Deleted files that the user brought back, by `recover` or by any other means, and perhaps edited."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from agent_undo.model import Change, State
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.undo import contents, disk

_PRESENT = 2**62  # as an id


def refills(
    project: Project,
    known: Iterable[Change],
    outside: Iterable[Change],
    recoveries: Collection[Change],
    now: Mapping[str, State],
) -> Iterator[Change]:
    """For each deletion among the `known` changes whose file is back, a change that returns it exactly."""
    known = list(known)
    lost = {change.id: change for change in known if _is_deletion(change)}
    theirs = [*outside, *recoveries]
    recovered = {change.id for change in recoveries}
    by_users = {change.id for change in theirs} - {change.id for change in known}
    chains: dict[str, list[Change]] = defaultdict(list)
    for change in sorted((*known, *theirs) if lost else (), key=lambda change: change.id):
        for side in change.by_path():
            chains[side.path].append(side)
    for path, chain in chains.items():
        present = now.get(path, chain[-1].after)
        deletion = None
        for change in (*chain, Change(_PRESENT, path, present, present)):
            found = change.after if change.id in by_users and change.before.absent else change.before
            if deletion and found.blob and (change.id in recovered or _is_back(project, deletion, found)):
                yield replace(deletion.inverse(), id=change.id)
            if found.blob or change.id not in by_users:
                deletion = lost.get(change.id)


def _is_deletion(change: Change) -> bool:
    return bool(change.before.blob) and change.after.absent


def _is_back(project: Project, deletion: Change, found: State) -> bool:
    if found.blob == deletion.before.blob:
        return True
    try:
        old = project.objects.get(deletion.before.blob)
    except Damaged:
        return False
    try:
        new = project.objects.get(found.blob)
    except Damaged:
        _, new = disk.state_at(project, deletion.path)  # the user's latest save may not be stored yet
    return contents.resembles(old, new)
