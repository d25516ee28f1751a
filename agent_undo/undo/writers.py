"""Which writer does each of a step's writes, and in what order."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection

from agent_undo.model import Change, GitItem, GitKind, Kind, State, is_within, parents
from agent_undo.store.project import Project
from agent_undo.store.records import Step
from agent_undo.system.spelling import folded
from agent_undo.system.sqlite_files import MAGIC, database_beside
from agent_undo.undo.database_writing import DatabaseWriter
from agent_undo.undo.folders import Folders
from agent_undo.undo.git_writing import GitWriter, RepositoryWriter
from agent_undo.undo.writing import Mover, Vacater, Writer, temp_prefix

Overwrites = Callable[[str, State], None]


def writers_for(
    project: Project, folders: Folders, step: Step, writes: Collection[Change], overwrites: Overwrites | None
) -> list[Writer]:
    sources = {write.before.stamp: write.path for write in writes if not write.before.known}
    packs = list(dict.fromkeys(move.change.after.pack for move in step.moves if move.change.after.pack))
    paths = {write.path for write in writes}
    by_file = {database_beside(write.path) for write in writes}  # as an earlier release recorded them

    def writer(write: Change, temp: str) -> Writer:
        item = write.git_item
        if item and not item.is_whole:
            return GitWriter(project, folders, write, packs, paths)
        if item or write.after.kind is Kind.GIT:
            return RepositoryWriter(project, folders, write, temp)
        if not write.after.known:
            return Mover(project, folders, write, sources.get(write.after.stamp, write.path))
        if not write.before.known:
            return Vacater(project, folders, write, temp)
        sides = (side for side in (write.before, write.after) if side.kind is Kind.FILE)
        if write.path not in by_file and any(
            project.objects.head(side.blob).startswith(MAGIC) for side in sides
        ):
            return DatabaseWriter(project, folders, write, temp, overwrites)
        return Writer(project, folders, write, temp)

    prefix = temp_prefix(step.id) + os.urandom(2).hex()  # to take a step back needs names of its own
    return [writer(write, f"{prefix}{n}") for n, write in enumerate(_ordered(writes))]


def _git_rank(item: GitItem, write: Change, writes: Collection[Change]) -> int:
    """A branch goes once HEAD has left it, unless its name is in another's way."""
    if item.kind is not GitKind.BRANCH or not write.after.absent:
        return 2 * item.kind.rank
    others = (each.path for each in writes if each is not write and not each.after.absent)
    clashes = any(is_within(path, write.path) or is_within(write.path, path) for path in others)
    return 2 * GitKind.BRANCH.rank - 1 if clashes else 2 * GitKind.HEAD.rank + 1


def _ordered(writes: Collection[Change]) -> list[Change]:
    """The writes in a safe order: clear the way, write, then remove.

    A rename that is cut short then leaves both names, never neither.
    """
    filled = {write.path for write in writes if not write.after.absent}
    # To some disks, names that are spelled alike are one.
    needed = {folded(each) for path in filled for each in (path, *parents(path))}
    files_to_be = {folded(write.path) for write in writes if write.after.blob}

    def rank(write: Change) -> tuple[int, int]:
        depth = write.path.count("/")
        if item := write.git_item:
            return -2, _git_rank(item, write, writes)  # git is the likelier to refuse
        if not write.after.known:
            return -1, depth  # its old name may be filled again
        if not write.after.absent:
            return 1, depth
        name = folded(write.path)
        in_the_way = name in needed or not files_to_be.isdisjoint(parents(name))
        return (0 if in_the_way else 2), -depth

    return sorted(writes, key=rank)
