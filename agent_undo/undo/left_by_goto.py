"""What a goto says that it leaves, of git's doing and of what lies beyond the project."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from agent_undo.model import GitKind
from agent_undo.store.history import Session
from agent_undo.store.journal import Journal
from agent_undo.store.project import Project
from agent_undo.store.records import Motion, Outside
from agent_undo.system.git import GitFailed
from agent_undo.system.repository import Repository
from agent_undo.undo.plan import Cause, Skipped
from agent_undo.undo.state import UndoState
from agent_undo.undo.targets import whole_parts


def not_asked(session: Session, state: UndoState, turn: int, with_git: bool) -> Iterator[Skipped]:
    """The parts of the later turns that stay, though they could be undone."""
    for entry in (entry for entry in session.entries.values() if entry.turn > turn):
        has_files = any(not part.change.git_item for part in entry.parts)
        has_pulled = any(part.by_git for part in entry.parts)
        for target in state.agents_own(whole_parts([entry])):
            part, item = target.part, target.part.change.git_item
            motion = Motion.PULL if part.motion is Motion.COMMIT and has_pulled else part.motion
            # A commit is no news, and the files tell of a stash and its pop.
            is_told = motion is Motion.COMMIT or (
                item and item.kind in (GitKind.STASH, GitKind.STAGED) and has_files
            )
            if (part.change.beyond or (item and not with_git)) and not is_told and not state.undone(part):
                yield Skipped(target.ref(target.hunks), part.change.path, Cause.NOT_ASKED, motion=motion)


def users_switches(project: Project, journal: Journal, since: int) -> Iterator[Skipped]:
    """The branch switches and pulls since this moment that no call made, each kind once."""
    records = journal.read_only(Outside)
    changes = [
        change for record in records for change in record.changes if change.id > since and change.git_item
    ]
    repository = Repository.at(project.root) if changes else None
    found: dict[Motion, str] = {}
    for change in changes if repository else ():
        item = change.git_item
        if item and item.kind is GitKind.HEAD:
            found[Motion.SWITCH] = change.path
        elif item and repository and item.kind is GitKind.BRANCH and change.after.value:
            with suppress(GitFailed):
                if any(step.is_a_pull for step in repository.steps_since(item.ref, change.before.value)):
                    found[Motion.PULL] = change.path
    return (Skipped("", path, Cause.NOT_ASKED, motion=motion) for motion, path in found.items())
