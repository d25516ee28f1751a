"""Telling that an undo leaves a file dirty."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from agent_undo.model import ABSENT, Change
from agent_undo.system.git import GitFailed
from agent_undo.system.repository import Repository
from agent_undo.undo.plan import Caution, Concern, Plan, writes_of
from agent_undo.undo.workspace import Workspace


def committed_since(workspace: Workspace, plan: Plan) -> Iterator[Caution]:
    """The files that the plan leaves dirty, since a commit has what it takes back."""
    project = workspace.project
    repository = Repository.at(project.root)
    moves = [move for move in plan.moves if move.part and not (move.applies or move.change.ignored)]
    if not (repository and moves) or any(move.change.git_item for move in moves):
        return
    last_moved = repository.branch_moved_at() * 1e6
    earlier = {
        move.change.path: move.part for move in moves if move.part < last_moved and move.change.path[0] != "/"
    }
    with suppress(GitFailed):
        committed = repository.committed_since(min(earlier.values()) / 1e6, earlier) if earlier else {}
        writes = writes_of(plan.moves)
        for path, blob in committed.items():
            versions = workspace.track(path).since(Change(earlier[path], path, ABSENT, ABSENT))
            if (
                path in writes
                and blob != writes[path].after.blob
                and any(v.state.blob == blob for v in versions)
            ):
                yield Caution(path, Concern.COMMITTED)
