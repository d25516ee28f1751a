"""The only code that changes the user's files. Hold the project's lock.

What redo needs is made durable, the intent is journaled, every file is staged and checked, each is
checked once more and replaced atomically, and the end is journaled. `recover` closes what a kill left open.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import sqlite3
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from operator import methodcaller

from agent_undo.model import ABSENT, Change, Kind, RenameGraph, State, parents
from agent_undo.store import format
from agent_undo.store.format import OWN_WRITES
from agent_undo.store.history import Steps
from agent_undo.store.notes import Interrupted
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.store.records import Ended, Step
from agent_undo.store.stat_cache import join
from agent_undo.system import files
from agent_undo.system.spelling import Spelling
from agent_undo.system.sqlite_files import database_beside
from agent_undo.undo import disk, git_reverts
from agent_undo.undo.folders import FINDERS_FILE, Folders, travelling
from agent_undo.undo.git_writing import ASIDE, done_among
from agent_undo.undo.plan import Cause, Plan, Skipped, linked, writes_of
from agent_undo.undo.targets import entry_of
from agent_undo.undo.writers import Overwrites, writers_for
from agent_undo.undo.writing import Writer, temp_prefix


def apply(project: Project, step: Step, plan: Plan, all_or_nothing: bool = False) -> None:
    """Write the plan's moves as this step. What fails leaves `plan.moves` and joins `plan.skipped`."""
    plan.moves = list(git_reverts.with_packs(project, plan.moves))
    first = project.next_id(len(plan.moves) + 1)
    plan.moves = [
        replace(move, change=replace(move.change, id=first + n)) for n, move in enumerate(plan.moves, 1)
    ]
    step = replace(step, id=first, moves=tuple(plan.moves))
    writes = writes_of(plan.moves)
    changes = [move.change for move in plan.moves]
    states = (state for change in changes for state in (change.before, change.after, change.replaced))
    project.objects.secure(blob for state in states for blob in state.blobs)
    _announce(project, writes.values())
    project.steps.append(format.encode(step), first, durable=True)
    files.make_durable([project.steps.path.parent])  # the journal may be new

    overwrites = _amending(project, step) if plan.options.force or plan.options.exact else None
    failures, kept = _write(project, step, writes, all_or_nothing, overwrites)
    plan.refuse(failures)
    plan.give_up(_ties(step, writes).around(failures))
    if all_or_nothing and _spoils_all(failures, writes):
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
            _sweep(
                project, step, {path: write for path, write in writes.items() if not disk.is_impossible(path)}
            )
        renamed = {move.change.path for move in step.moves if move.change.source}
        spelling = Spelling()
        by_file = {database_beside(path) for path in writes}
        now = {
            path: disk.state_at(project, path, _limit(write), spelling, plain=path in by_file)[0]
            for path, write in allowed.items()
        }
        done = {path for path, write in allowed.items() if _is_done(write, now[path], path in renamed)}
        done.update(done_among(project, step.id, writes.values()))
        failed = _ties(step, writes).around(writes.keys() - done)
        _take_back(project, step, [writes[path] for path in done & failed])
        Folders(project, allowed.values()).close_left_open()
        project.steps.append(format.encode(Ended(step.id, tuple(sorted(failed)))), step.id, durable=True)
        found.append(Interrupted(step.verb.value, len(writes.keys() - failed), len(writes)))
    return found


def _amending(project: Project, step: Step) -> Overwrites:
    """Stores what a forced write finds at the last moment, and journals the step again with that."""
    moves = list(step.moves)

    def overwrites(path: str, found: State) -> None:
        at = next(at for at, move in enumerate(moves) if move.change.path == path)
        moves[at] = replace(moves[at], change=replace(moves[at].change, before=found), forced=True)
        project.objects.secure([found.blob])
        project.steps.append(format.encode(replace(step, moves=tuple(moves))), step.id, durable=True)

    return overwrites


def _spoils_all(failed: Iterable[str], writes: dict[str, Change]) -> bool:
    """Ignored data holds nothing up."""
    return any(not writes[path].ignored for path in failed)


def _limit(write: Change) -> float:
    return disk.NO_LIMIT if write.after.known and write.before.known else 0


def _ties(step: Step, writes: Collection[str]) -> RenameGraph:
    """What is written together or not at all.

    That is a rename's two ends, a database and its side files, and git's state with its call's files.
    """
    ties = RenameGraph(move.change for move in step.moves)
    for path in writes:
        if database := database_beside(path):
            ties.tie(path, database)
    # Not a whole repository: by the time that a kill is noticed, it may hold new work.
    moves = [move for move in step.moves if not ((item := move.change.git_item) and item.is_whole)]
    with_git = {entry_of(move.ref): move.change.path for move in moves if move.change.git_item}
    for move in moves if with_git else ():
        if path := with_git.get(entry_of(move.ref), ""):
            ties.tie(move.change.path, path)
    return ties


def _is_done(write: Change, now: State, renamed: bool) -> bool:
    """Whether the disk shows this write as done.

    A folder may not have its mode yet, and a file that has its new name may have been edited since.
    """
    if not write.after.known:
        return now.stamp == write.after.stamp
    arrived = now.kind is write.after.kind is not write.before.kind
    return now == write.after or (arrived and (renamed or now.kind is Kind.FOLDER))


def _write(
    project: Project,
    step: Step,
    writes: dict[str, Change],
    all_or_nothing: bool,
    overwrites: Overwrites | None,
) -> tuple[dict[str, Skipped], set[str]]:
    """Write the files. Returns what failed, and the paths that stay written."""
    failures: dict[str, Skipped] = {}
    ties = _ties(step, writes)
    with _writers(project, step, writes.values(), overwrites) as writers:
        for act in map(methodcaller, ("stage", "check", "commit")):
            lost = ties.around(failures)
            for writer in writers:
                if (path := writer.write.path) not in lost and not (
                    all_or_nothing and _spoils_all(failures, writes)
                ):
                    try:
                        act(writer)
                    except OSError as error:
                        failures[path] = Skipped("", path, Cause.CANNOT, files.explain(error))
                        lost |= ties.around([path])
                    except Damaged as error:
                        failures[path] = Skipped("", path, Cause.CANNOT, error.reason)
                        lost |= ties.around([path])
    written = {writer.write.path for writer in writers if writer.written}
    unwanted = (
        written if all_or_nothing and _spoils_all(failures, writes) else written & ties.around(failures)
    )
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
def _writers(
    project: Project, step: Step, writes: Collection[Change], overwrites: Overwrites | None = None
) -> Iterator[list[Writer]]:
    folders = Folders(project, writes)
    writers = writers_for(project, folders, step, writes, overwrites)
    try:
        yield writers
    finally:
        for writer in writers:
            writer.clean_up()
        folders.close()


def _announce(project: Project, writes: Collection[Change]) -> None:
    """Note our writes in advance, so that no scan takes them for a running call's, even after a kill."""
    expected = {write.path: replace(write.after, holds=()) for write in writes}
    emptied = (folder for write in writes if write.after.absent for folder in parents(write.path))
    folders = travelling(writes).keys() & emptied
    pruned = dict.fromkeys((*folders, *(f"{folder}/{FINDERS_FILE}" for folder in folders)), ABSENT)
    earlier = project.db.load(OWN_WRITES) or {}
    project.db.save(OWN_WRITES, {**earlier, **pruned, **expected})


def _sweep(project: Project, step: Step, writes: Mapping[str, Change]) -> None:
    for path in {os.path.dirname(path): path for path in writes}.values():
        with contextlib.suppress(disk.NotAFolder, PermissionError), disk.folder_of(project, path) as folder:
            for name in os.listdir(project.locate(os.path.dirname(path))):
                if name.startswith(temp_prefix(step.id)):
                    _remove_temp(project, folder, join(os.path.dirname(path), name), writes)


def _remove_temp(project: Project, folder: int, path: str, writes: Mapping[str, Change]) -> None:
    name = os.path.basename(path)
    repository = writes.get(join(os.path.dirname(path), ".git"))
    if name.endswith(ASIDE) and repository and repository.after.holds and not disk.find(folder, ".git"):
        os.rename(name, ".git", src_dir_fd=folder, dst_dir_fd=folder)  # its successor never came
    elif stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
        shutil.rmtree(project.locate(path))
    else:
        os.unlink(name, dir_fd=folder)
