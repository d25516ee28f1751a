"""The only code that changes the user's files. Hold the project's lock.

What redo needs is made durable, the intent is journaled, every file is staged and checked, each is
checked once more and replaced atomically, and the end is journaled. `recover` closes what a kill left open.
"""

from __future__ import annotations

import contextlib
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from agent_undo.model import ABSENT, Change, Kind, RenameGraph, State, parents
from agent_undo.store import format
from agent_undo.store.format import OWN_WRITES
from agent_undo.store.history import Steps
from agent_undo.store.notes import Interrupted
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.store.records import Ended, Step
from agent_undo.system import files
from agent_undo.system.spelling import Spelling, folded
from agent_undo.undo import disk
from agent_undo.undo.databases import database_beside
from agent_undo.undo.folders import FINDERS_FILE, Folders, travelling
from agent_undo.undo.plan import Cause, Plan, Skipped, linked, writes_of
from agent_undo.undo.writing import Writer, temp_prefix


def apply(project: Project, step: Step, plan: Plan, all_or_nothing: bool = False) -> None:
    """Write the plan's moves as this step. What fails leaves `plan.moves` and joins `plan.skipped`."""
    first = project.next_id(len(plan.moves) + 1)
    plan.moves = [
        replace(move, change=replace(move.change, id=first + n)) for n, move in enumerate(plan.moves, 1)
    ]
    step = replace(step, id=first, moves=tuple(plan.moves))
    writes = writes_of(plan.moves)
    changes = [move.change for move in plan.moves]
    project.objects.secure(
        {state.blob for change in changes for state in (change.before, change.after)} - {""}
    )
    _announce(project, writes.values())
    project.steps.append(format.encode(step), first, durable=True)
    files.make_durable([project.steps.path.parent])  # the journal may be new

    failures, kept = _write(project, step, writes, all_or_nothing)
    plan.refuse(failures)
    plan.give_up(_ties(step, writes).around(failures))
    if failures and all_or_nothing:
        stay = linked(plan.moves, kept)
        plan.give_up({move.change.path for move in plan.moves} - stay)
    for folder in {folder for path in kept for folder in (*parents(path), "")}:
        with contextlib.suppress(OSError):  # it may have gone with its files
            files.make_durable([project.locate(folder)])
    done = {path for move in plan.moves for path in move.change.paths}
    failed = {path for move in step.moves for path in move.change.paths} - done
    # If this fails, the files are still as reported; the step stays open, and the next command closes it.
    with contextlib.suppress(OSError):
        _sweep(project, step, writes)
        project.steps.append(format.encode(Ended(first, tuple(sorted(failed)))), first, durable=True)


def recover(project: Project, steps: Steps) -> list[Interrupted]:
    """Close the steps that never ended, by what the disk shows."""
    found = []
    for step in steps.unfinished.values():
        writes = writes_of(step.moves)
        allowed = {path: write for path, write in writes.items() if not disk.why_forbidden(project, path)}
        with contextlib.suppress(OSError):
            _sweep(project, step, allowed)
        renamed = {move.change.path for move in step.moves if move.change.source}
        spelling = Spelling()
        now = {path: disk.state_at(project, path, spelling=spelling)[0] for path in allowed}
        done = {path for path, write in allowed.items() if _is_done(write, now[path], path in renamed)}
        failed = _ties(step, writes).around(writes.keys() - done)
        _take_back(project, step, [writes[path] for path in done & failed])
        Folders(project, allowed.values()).close_left_open()
        project.steps.append(format.encode(Ended(step.id, tuple(sorted(failed)))), step.id, durable=True)
        found.append(Interrupted(step.verb.value, len(writes.keys() - failed), len(writes)))
    return found


def _ties(step: Step, writes: Collection[str]) -> RenameGraph:
    """What is written together or not at all: a rename's two ends, and a database and its side files."""
    ties = RenameGraph(move.change for move in step.moves)
    for path in writes:
        if database := database_beside(path):
            ties.tie(path, database)
    return ties


def _is_done(write: Change, now: State, renamed: bool) -> bool:
    """Whether the disk shows this write as done.

    A folder may not have its mode yet, and a file that has its new name may have been edited since.
    """
    arrived = now.kind is write.after.kind is not write.before.kind
    return now == write.after or (arrived and (renamed or now.kind is Kind.FOLDER))


def _write(
    project: Project, step: Step, writes: dict[str, Change], all_or_nothing: bool
) -> tuple[dict[str, Skipped], set[str]]:
    """Write the files. Returns what failed, and the paths that stay written."""
    failures: dict[str, Skipped] = {}
    ties = _ties(step, writes)
    with _writers(project, step, writes.values()) as writers:
        for act in (Writer.stage, Writer.check, Writer.commit):
            lost = ties.around(failures)
            for writer in writers:
                if (path := writer.write.path) not in lost and not (failures and all_or_nothing):
                    try:
                        act(writer)
                    except OSError as error:
                        failures[path] = Skipped("", path, Cause.CANNOT, files.explain(error))
                        lost |= ties.around([path])
    written = {writer.write.path for writer in writers if writer.written}
    unwanted = written if failures and all_or_nothing else written & ties.around(failures)
    return failures, written - _take_back(project, step, [writes[path] for path in unwanted])


def _take_back(project: Project, step: Step, writes: Collection[Change]) -> set[str]:
    """Reverse half a rename, or part of what was all or nothing. Returns the paths that are as they were."""
    inverses = [replace(write, before=write.after, after=write.before) for write in writes]
    # A failure ends it: an old name that cannot be filled again must not cost the new one.
    with contextlib.suppress(OSError, Damaged, sqlite3.Error), _writers(project, step, inverses) as writers:
        if inverses:
            _announce(project, inverses)
        for writer in writers:
            writer.commit()
    return {writer.write.path for writer in writers if writer.written}


@contextlib.contextmanager
def _writers(project: Project, step: Step, writes: Collection[Change]) -> Iterator[list[Writer]]:
    folders = Folders(project, writes)
    prefix = temp_prefix(step.id)
    writers = [Writer(project, folders, write, f"{prefix}{n}") for n, write in enumerate(_ordered(writes))]
    try:
        yield writers
    finally:
        for writer in writers:
            writer.clean_up()
        folders.close()


def _announce(project: Project, writes: Collection[Change]) -> None:
    """Note our writes in advance, so that no scan takes them for a running call's, even after a kill."""
    expected = {write.path: write.after for write in writes}
    emptied = (folder for write in writes if write.after.absent for folder in parents(write.path))
    folders = travelling(writes).keys() & emptied
    pruned = dict.fromkeys((*folders, *(f"{folder}/{FINDERS_FILE}" for folder in folders)), ABSENT)
    earlier = project.db.load(OWN_WRITES) or {}
    project.db.save(OWN_WRITES, {**earlier, **pruned, **expected})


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
        if not write.after.absent:
            return 1, depth
        name = folded(write.path)
        in_the_way = name in needed or not files_to_be.isdisjoint(parents(name))
        return (0 if in_the_way else 2), -depth

    return sorted(writes, key=rank)


def _sweep(project: Project, step: Step, paths: Iterable[str]) -> None:
    for path in {os.path.dirname(path): path for path in paths}.values():
        with contextlib.suppress(disk.NotAFolder, PermissionError), disk.folder_of(project, path) as folder:
            for name in os.listdir(project.locate(os.path.dirname(path))):
                if name.startswith(temp_prefix(step.id)):
                    os.unlink(name, dir_fd=folder)
