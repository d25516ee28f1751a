"""The snapshot as a git index, for plain git to read. It catches up at a turn's end, as no call needs it."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TypeVar

from agent_undo.model import Kind, State
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import StatCache
from agent_undo.system.git import LONG_DEADLINE, GitFailed
from agent_undo.system.locks import locked

T = TypeVar("T")


def index_line(path: str, state: State | None) -> bytes:
    """A line for `git update-index -z --index-info`. What has no blob is taken out."""
    if state is None or not state.blob:
        return b"0 %s\t%s\0" % (b"0" * 40, os.fsencode(path))
    return b"%s %s\t%s\0" % (_git_mode(state), state.blob.encode(), os.fsencode(path))


def _git_mode(state: State) -> bytes:
    if state.kind is Kind.LINK:
        return b"120000"
    return b"100755" if state.mode & 0o100 else b"100644"


def update_index(project: Project, timeout: float = 0) -> None:
    """Bring the index up to the stat cache. Raises Busy if another process is at it."""
    with locked(project.lock_file("index"), timeout):
        _mending(project, _update)


def write_tree(project: Project) -> str:
    """The snapshot's tree. Git refuses if one of its blobs is missing."""

    def write(project: Project) -> bytes:
        _update(project)
        return project.git.run("write-tree", deadline=LONG_DEADLINE)

    with locked(project.lock_file("index"), 30):
        return _mending(project, write).decode().strip()


def _mending(project: Project, act: Callable[[Project], T]) -> T:
    """Do `act`, and again on a fresh index if git fails: the index follows from the stat cache."""
    try:
        return act(project)
    except GitFailed:
        project.git.index.unlink(missing_ok=True)
        return act(project)


def _update(project: Project) -> None:
    with project.locked():
        receipt, moved = StatCache(project.db).unindexed(everything=not project.git.index.exists())
    (project.git.folder / "index.lock").unlink(missing_ok=True)  # a killed git's, since we hold our lock
    plain = project.objects.large.names() | project.objects.passing.names()  # git does not have these
    if states := {path: None if state and state.blob in plain else state for path, state in moved}:
        # Removals first: a file may have taken a folder's place.
        lines = sorted(index_line(_name(path), state) for path, state in states.items())
        project.git.run("update-index", "-z", "--index-info", stdin=b"".join(lines), deadline=LONG_DEADLINE)
    if receipt:
        with project.locked():
            StatCache(project.db).indexed(receipt)


def _name(path: str) -> str:
    return f"elsewhere{path}" if path.startswith("/") else f"project/{path}"
