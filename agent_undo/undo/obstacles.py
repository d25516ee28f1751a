"""What would stop a planned write, found beforehand so that a dry run ends as the real one would."""

from __future__ import annotations

import os
import stat

from agent_undo.model import Change, Kind, parents
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.system import files, processes
from agent_undo.undo import aliases, folders
from agent_undo.undo.plan import Cause, Options, Plan, Skipped, writes_of


def find(project: Project, plan: Plan, options: Options) -> dict[str, Skipped]:
    writes = {path: write for path, write in writes_of(plan.moves).items() if not write.git_item}
    travelling = folders.travelling(writes.values())
    removed = {path for path, write in writes.items() if write.after.absent}
    going = removed | {folder for path in removed for folder in parents(path) if folder in travelling}
    renamed = {move.change.source for move in plan.moves}
    reasons = {}
    for path, write in writes.items():
        trouble = (
            _parent_trouble(project, write, writes, travelling)
            or _folder_trouble(project, write, going)
            or _own_trouble(project, write, path in renamed, options)
        )
        if trouble:
            reasons[path] = Skipped("", path, *trouble)
    for path, other in aliases.in_the_way(project, writes.values()):
        reasons[path] = Skipped("", path, Cause.IN_THE_WAY, f"{other} has the same name on this disk")
    return reasons


def _parent_trouble(
    project: Project, write: Change, writes: dict[str, Change], travelling: dict[str, int]
) -> tuple[Cause, str] | None:
    nearest = "/" if write.path.startswith("/") else project.root
    for folder in reversed(list(parents(write.path))):
        found = files.lstat(project.locate(folder))
        becomes_file = folder in writes and writes[folder].after.blob and not write.after.absent
        if not becomes_file and (found is None or (folder in writes and writes[folder].before.blob)):
            break
        if becomes_file or not (found and stat.S_ISDIR(found.st_mode)):
            return Cause.IN_THE_WAY, f"{folder} is now a link or a file"
        nearest = project.locate(folder)
    ours = project.key(nearest) in travelling and os.lstat(nearest).st_uid == os.geteuid()
    if not (ours or write.sets_mode_only or os.access(nearest, os.W_OK | os.X_OK)):
        where = f" in {processes.SANDBOX}" if processes.is_sandboxed() else ""
        return Cause.CANNOT, f"the folder {project.key(nearest) or '.'} is not writable{where}"
    return None


def _folder_trouble(project: Project, write: Change, going: set[str]) -> tuple[Cause, str] | None:
    location = project.locate(write.path)
    found = files.lstat(location)
    if (
        not (found and stat.S_ISDIR(found.st_mode))
        or write.after.kind is Kind.FOLDER
        or not write.before.known
    ):
        return None
    inside = (f"{folder}/{name}" for folder, inner, names in os.walk(location) for name in (*inner, *names))
    expected = write.before.kind is Kind.FOLDER or write.path in going
    staying = (path for path in map(project.key, inside) if path not in going)
    if expected and all(os.path.basename(path) == folders.FINDERS_FILE for path in staying):
        return None
    return Cause.IN_THE_WAY, "a folder stands there now"


def _own_trouble(
    project: Project, write: Change, renamed: bool, options: Options
) -> tuple[Cause, str] | None:
    if write.after.blob:
        try:
            project.objects.check(write.after.blob)
        except Damaged as error:
            return Cause.CANNOT, error.reason
    splits = write.before.known and (write.rewrites_file or renamed)
    found = files.lstat(project.locate(write.path)) if splits else None
    if found and stat.S_ISREG(found.st_mode) and found.st_nlink > 1 and not (options.force or options.exact):
        return Cause.HARD_LINK, "it has other hard links, which would stay with the present file"
    return None
