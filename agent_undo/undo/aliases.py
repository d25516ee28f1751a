"""Writes whose paths the disk holds under another spelling, as after `git mv Readme.md README.md`."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator

from agent_undo.model import Change, parents
from agent_undo.store.project import Project
from agent_undo.system.spelling import Spelling
from agent_undo.undo import disk
from agent_undo.undo.plan import Caution, Concern, Plan, writes_of


def folders_of(project: Project, writes: Collection[Change]) -> dict[str, str]:
    """The folders that the writes fill and that are spelled otherwise now, each with that spelling."""
    spelling = Spelling()
    needed = {folder for write in writes if not write.after.absent for folder in parents(write.path)}
    present = {folder: disk.spelled(project, folder, spelling) for folder in needed}
    return {path: now for path, now in present.items() if os.path.basename(now) != os.path.basename(path)}


def in_the_way(project: Project, writes: Collection[Change]) -> Iterator[tuple[str, str]]:
    """The paths that cannot be written, as another spelling of theirs stays; and that spelling."""
    spelling = Spelling()
    removed = {write.path for write in writes if write.after.absent}
    leaving = removed | {folder for path in removed for folder in parents(path)}
    folders = folders_of(project, writes)
    for path in (write.path for write in writes if not write.after.absent):
        others = [folders[folder] for folder in parents(path) if folder in folders]
        if (now := disk.spelled(project, path, spelling)) != path and os.path.lexists(project.locate(path)):
            others.append(now)
        for other in others:
            if other not in leaving:
                yield path, other


def cautions(project: Project, plan: Plan) -> list[Caution]:
    respelled = folders_of(project, writes_of(plan.moves).values())
    return [Caution(path, Concern.RESPELLED, now) for path, now in sorted(respelled.items())]
