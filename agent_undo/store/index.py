"""The snapshot as a git index, brought up to date after a call has been answered."""

from __future__ import annotations

import os

from agent_undo.model import Kind, State
from agent_undo.store.position import Position
from agent_undo.store.project import Project
from agent_undo.system.git import LONG_DEADLINE
from agent_undo.system.locks import locked


def index_line(path: str, state: State | None) -> bytes:
    """For `git update-index -z --index-info`. What has no blob is taken out."""
    if state is None or not state.blob:
        return b"0 %s\t%s\0" % (b"0" * 40, os.fsencode(path))
    mode = b"120000" if state.kind is Kind.LINK else b"100755" if state.mode & 0o100 else b"100644"
    return b"%s %s\t%s\0" % (mode, state.blob.encode(), os.fsencode(path))


def update_index(project: Project, patience: float = 0) -> None:
    """Raises Busy if another process is at it."""
    with locked(project.lock_file("index"), patience):
        with project.locked():
            receipt, rows = Position(project.db).unindexed()
        if not rows:
            return
        # Removals first: a file may have taken a folder's place.
        lines = sorted(index_line(_name(path), row.state if row else None) for path, row in rows.items())
        (project.git.folder / "index.lock").unlink(missing_ok=True)  # a killed git's, since we hold our lock
        project.git.run("update-index", "-z", "--index-info", stdin=b"".join(lines), deadline=LONG_DEADLINE)
        with project.locked():
            Position(project.db).indexed(receipt)


def write_tree(project: Project) -> str:
    """The snapshot's tree. Git refuses if one of its blobs is missing."""
    update_index(project, patience=30)
    with locked(project.lock_file("index"), 30):
        return project.git.run("write-tree", deadline=LONG_DEADLINE).decode().strip()


def _name(path: str) -> str:
    return f"elsewhere{path}" if path.startswith("/") else f"project/{path}"
