"""What every command starts from: the project, the session, and a store that is up to date."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property

from agent_undo.errors import Refused
from agent_undo.model import Change
from agent_undo.record.recorder import Recorder
from agent_undo.store import sessions
from agent_undo.store.coverage import Privacy
from agent_undo.store.format import INTERRUPTED, OWN_WRITES
from agent_undo.store.history import Session, Steps
from agent_undo.store.notes import Interrupted
from agent_undo.store.project import Project, all_projects, project_around, project_of_session
from agent_undo.store.records import Entry, Outside
from agent_undo.system import files, settings
from agent_undo.undo import transaction
from agent_undo.undo.outside_reverts import outside_reverts
from agent_undo.undo.state import UndoState


@dataclass(frozen=True)
class Caller:
    cwd: str
    session: str | None = None
    seen_by_claude: bool = False  # so the contents of private files are withheld
    is_claude: bool = False
    idle: bool = False  # the session's main agent is known to be at rest
    claude_pid: int | None = None


class NothingRecorded(Refused):
    def __init__(self) -> None:
        super().__init__("Nothing is recorded here yet.", "Changes are listed once Claude makes them.")


@dataclass(frozen=True)
class Remarks:
    """What the user should hear, whatever the command."""

    interrupted: tuple[Interrupted, ...] = ()
    damaged_lines: int = 0
    uncovered: str = ""  # why commands are not recorded


class Context:
    def __init__(self, caller: Caller, recorder: Recorder, session: str) -> None:
        """Hold the project's lock."""
        self.caller, self.recorder, self.project = caller, recorder, recorder.project
        self.settings = recorder.settings
        self.journal = self.project.journal(session)
        self.journal.check_format()
        self.steps = Steps(self.project.steps)
        if self.steps.unfinished or self.project.db.load(OWN_WRITES) is not None:
            self.steps = close_interrupted(recorder, session)
        recorder.catch_up(session, idle=caller.idle)
        self.uncovered = next((root.gap for root in recorder.snapshot.roots.all.values() if root.gap), "")

    @cached_property
    def privacy(self) -> Privacy:
        return Privacy(self.settings)

    @cached_property
    def session(self) -> Session:
        return Session.load(self.journal)

    def look_at(self, paths: Iterable[str]) -> None:
        with self.project.locked():
            self.recorder.see(self.journal.session, list(paths))

    def look_everywhere(self) -> None:
        with self.project.locked():
            self.recorder.catch_up(self.journal.session, thorough=True)

    def undo_state(self, entries: Iterable[Entry], only: Iterable[str] | None = None) -> UndoState:
        """Of these entries, as their files stand now; or only these of their files."""
        entries, snapshot = list(entries), self.recorder.snapshot
        everything = (path for entry in entries for part in entry.parts for path in part.change.paths)
        paths = set(everything if only is None else only)
        with self.project.locked():
            self.look_at(paths)
            seen = {path: snapshot.state(path) for path in paths}
        # With no row, a file may be absent or merely not covered.
        now = {
            path: state
            for path, state in seen.items()
            if not (state.absent and os.path.lexists(self.project.locate(path)))
        }
        oldest = min((entry.number for entry in entries), default=0)
        later = self.journal.newest_first(Outside, since_entry=oldest)
        outside = (change for record in later for change in record.changes)
        recorded = (part.change for entry in entries for part in entry.parts)
        return UndoState(
            self.steps, entries, now.get, outside_reverts(self.project.objects, recorded, outside, now)
        )

    def key(self, path: str) -> str:
        """The recorded name of a path that the caller typed."""
        return self.project.key(files.identity(os.path.join(self.caller.cwd, os.path.expanduser(path))))

    def typed(self, key: str) -> str:
        """How the caller would type this path, in a shell or a slash command."""
        path = key if key.startswith("/") else os.path.relpath(self.project.locate(key), self.caller.cwd)
        path = f"./{path}" if path.startswith(("-", "~")) else path
        return f'"{path}"' if "'" in path and not re.search(r'["$`\\!]', path) else shlex.quote(path)

    def withholds(self, change: Change) -> bool:
        return self.caller.seen_by_claude and self.privacy.hides(change)

    def remarks(self) -> Remarks:
        """Call it last: damage shows only as lines are read."""
        with self.project.locked():
            interrupted = self.project.db.load(INTERRUPTED) or ()
            if interrupted:
                self.project.db.drop(INTERRUPTED)
        return Remarks(interrupted, len(self.journal.damaged | self.project.steps.damaged), self.uncovered)


def close_interrupted(recorder: Recorder, session: str) -> Steps:
    """After a kill in the middle of a step. The next command reports it."""
    project = recorder.project
    if found := transaction.recover(project, Steps(project.steps)):
        project.db.save(INTERRUPTED, tuple(found))
    recorder.see(session, list(project.db.load(OWN_WRITES) or {}))
    return Steps(project.steps)


@contextmanager
def reading(caller: Caller) -> Iterator[Context]:
    """The lock is let go at once, so that a slow command holds up no tool call."""
    project, chosen = find_project(caller), settings.load()
    with closing(project):
        with project.locked():
            context = Context(caller, Recorder(project, chosen), choose_session(project, caller))
        yield context


@contextmanager
def writing(caller: Caller) -> Iterator[Context]:
    project, chosen = find_project(caller), settings.load()
    with closing(project), project.locked(), project.objects.remembering():
        yield Context(caller, Recorder(project, chosen), choose_session(project, caller, must_be_sure=True))


def find_project(caller: Caller) -> Project:
    near = project_around(caller.cwd)
    if caller.session and not _sessions_like(near, caller.session):
        elsewhere = (project for project in all_projects() if _sessions_like(project, caller.session))
        near = project_of_session(caller.session) or next(elsewhere, near)
    if not near.journals():
        raise NothingRecorded
    return near


def choose_session(project: Project, caller: Caller, must_be_sure: bool = False) -> str:
    if caller.session:
        alike = _sessions_like(project, caller.session)
        if len(alike) > 1:
            raise Refused(f"{len(alike)} sessions start with {caller.session}.", "Give more of the id.")
        if not alike:
            raise NothingRecorded
        return alike[0]
    alive = [each.session for each in sessions.living(project)]
    if must_be_sure and len(alive) > 1:
        choices = " or ".join(f"--session {session}" for session in alive[:4])
        raise Refused(f"{len(alive)} sessions are running in this project.", f"Pick one: {choices}")
    return alive[0] if alive else project.journals()[0].session


def _sessions_like(project: Project, start: str) -> list[str]:
    """An id may be shortened to its first eight characters or more."""
    if project.journal(start).exists():
        return [start]
    return [each.session for each in project.journals() if len(start) >= 8 and each.session.startswith(start)]
