"""The only code that changes the user's files. Hold the project's lock.

What redo needs is made durable, the intent is journaled, every file is staged and checked, each is
checked once more and replaced atomically, and the end is journaled. `recover` closes what a kill left open.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from agent_undo.model import ABSENT, Change, parents
from agent_undo.store import codec
from agent_undo.store.history import Steps
from agent_undo.store.project import OWN_WRITES, Project
from agent_undo.store.records import Ended, Step
from agent_undo.system import files
from agent_undo.undo import disk
from agent_undo.undo.plan import Cause, Left, Plan, linked, writes_of
from agent_undo.undo.writing import Writer, temp_prefix


@dataclass(frozen=True)
class Interrupted:
    verb: str
    done: int
    files: int


def apply(project: Project, step: Step, plan: Plan, all_or_nothing: bool = False) -> None:
    """Write the plan's moves as this step. What fails leaves `plan.moves` and joins `plan.left`."""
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
    project.steps.append(codec.encode(step), first, durable=True)

    writers = [Writer(project, write, f"{temp_prefix(first)}{n}") for n, write in enumerate(_ordered(writes))]
    failures: dict[str, Left] = {}
    try:
        _each(plan, writers, Writer.stage, failures)
        _each(plan, writers, Writer.check, failures)
        if failures and all_or_nothing:
            plan.refuse(failures)
            plan.moves, plan.cautions, failures = [], [], {}
        else:
            _each(plan, writers, Writer.commit, failures)
    finally:
        for writer in writers:
            writer.clean_up()
    plan.refuse(failures)
    with contextlib.suppress(OSError):
        files.make_durable({project.locate(os.path.dirname(path)) for path in writes_of(plan.moves)})
    done = {path for move in plan.moves for path in move.change.paths}
    failed = {path for move in step.moves for path in move.change.paths} - done
    # On a full disk the files are still as reported; the next command journals that.
    with contextlib.suppress(OSError):
        project.steps.append(codec.encode(Ended(first, tuple(sorted(failed)))), first, durable=True)


def recover(project: Project, steps: Steps) -> list[Interrupted]:
    """Close the steps that never ended, by what the disk shows."""
    found = []
    for step in steps.unfinished.values():
        writes = writes_of(step.moves)
        paths = [path for path in writes if not disk.why_forbidden(project, path)]
        _sweep(project, step, paths)
        done = {path for path in paths if disk.state_at(project, path)[0] == writes[path].after}
        failed = linked(step.moves, writes.keys() - done)
        project.steps.append(codec.encode(Ended(step.id, tuple(sorted(failed)))), step.id, durable=True)
        found.append(Interrupted(step.verb.value, len(writes.keys() - failed), len(writes)))
    return found


def _announce(project: Project, writes: Collection[Change]) -> None:
    """So that no scan takes our writes for a running call's, even after a kill."""
    expected = {write.path: write.after for write in writes}
    pruned = {folder: ABSENT for write in writes if write.after.absent for folder, _ in write.folders}
    project.db.set_note(OWN_WRITES, {**pruned, **expected})


def _ordered(writes: dict[str, Change]) -> list[Change]:
    """Clear the way, write, then remove: a rename that is cut short leaves both names, never neither."""
    filled = {path for path, write in writes.items() if not write.after.absent}
    needed = {folder for path in filled for folder in parents(path)}

    def rank(write: Change) -> tuple[int, int]:
        depth = write.path.count("/")
        if not write.after.absent:
            return 1, depth
        in_the_way = write.path in needed or not filled.isdisjoint(parents(write.path))
        return (0 if in_the_way else 2), -depth

    return sorted(writes.values(), key=rank)


def _each(
    plan: Plan, writers: list[Writer], act: Callable[[Writer], None], failures: dict[str, Left]
) -> None:
    renames = [move for move in plan.moves if move.change.source]
    lost = linked(renames, failures)
    for writer in writers:
        if (path := writer.write.path) not in lost:
            try:
                act(writer)
            except OSError as error:
                failures[path] = Left("", path, Cause.CANNOT, files.explain(error))
                lost |= linked(renames, [path])


def _sweep(project: Project, step: Step, paths: list[str]) -> None:
    for path in {os.path.dirname(path): path for path in paths}.values():
        with contextlib.suppress(OSError), disk.folder_of(project, path) as folder:
            for name in os.listdir(project.locate(os.path.dirname(path))):
                if name.startswith(temp_prefix(step.id)):
                    os.unlink(name, dir_fd=folder)
