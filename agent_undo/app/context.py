"""What every command starts from: the project, the session, and a store that is up to date."""

from __future__ import annotations

import copy
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property

from agent_undo.errors import Refused
from agent_undo.record import outbox
from agent_undo.record.recorder import Recorder
from agent_undo.store import sessions
from agent_undo.store.format import INTERRUPTED, OWN_WRITES, gap_of
from agent_undo.store.growing_journal import GrowingJournal
from agent_undo.store.history import Session, Steps
from agent_undo.store.notes import Interrupted, RootState
from agent_undo.store.privacy import NameHistory, Privacy
from agent_undo.store.project import Project, all_projects, project_around, project_of_session
from agent_undo.store.records import lead_of
from agent_undo.system import files, quoting, settings
from agent_undo.undo import transaction
from agent_undo.undo.state import Memo, UndoState, undo_state


@dataclass(frozen=True)
class Caller:
    cwd: str
    session: str | None = None
    seen_by_claude: bool = False  # so the contents of private files are withheld
    is_claude: bool = False
    idle: bool = False  # the session's main agent is known to be at rest
    claude_pid: int | None = None
    is_preview: bool = False  # it passes on no remarks, so they are left for the next command
    is_named: bool = False  # --session named it, and it is not the caller's own

    @property
    def is_outside(self) -> bool:
        """Whether the command comes from neither the session's prompt nor its Claude."""
        return self.is_named or not (self.idle or self.claude_pid or self.is_claude)


class NothingRecorded(Refused):
    def __init__(self) -> None:
        super().__init__("Nothing is recorded here yet.", "Changes are listed once Claude makes them.")


@dataclass(frozen=True)
class Remarks:
    """What the user should hear, whatever the command."""

    interrupted: tuple[Interrupted, ...] = ()
    damaged_lines: int = 0
    uncovered: str = ""  # why commands are not recorded
    root_state: RootState = RootState.READY  # the same, as a value
    successor: str = ""  # the session that the named one's Claude Code has gone on to


class Cache:
    """What has been read of one session's history. Kept between commands, it spares reading that again."""

    def __init__(self, project: Project, session: str, reports_torn_end: bool = True) -> None:
        """Read the project's steps so far. Hold its lock."""
        self.journal = GrowingJournal(project.journal(session).path, reports_torn_end)
        self.steps = Steps(project.steps)
        self.names = NameHistory(self.steps)
        self.memo = Memo()


class Context:
    """One command's view of a session. Make it under the project's lock."""

    def __init__(self, caller: Caller, recorder: Recorder, session: str, cache: Cache | None = None) -> None:
        self.caller = caller
        self._home: Context | None = None
        self.recorder = recorder
        self.project = recorder.project
        self.settings = recorder.settings
        self.coverage = recorder.snapshot.coverage
        self.project.journal(session).check_format()
        self._cache = cache or Cache(self.project, session)
        self.journal = self._cache.journal
        self.steps = self._cache.steps
        self.memo = self._cache.memo
        self.steps.catch_up()
        if self.steps.unfinished or self.project.db.load(OWN_WRITES) is not None:
            close_interrupted(recorder, session)
            self.steps.catch_up()
        recorder.catch_up(session, idle=caller.idle)
        roots = recorder.snapshot.roots.in_use.values()
        unready = next((root for root in roots if root.state is not RootState.READY), None)
        self.root_state = unready.state if unready else RootState.READY
        self.uncovered = gap_of(unready) if unready else ""

    @cached_property
    def privacy(self) -> Privacy:
        return Privacy(self.project, self.coverage, self._cache.names)

    @cached_property
    def session(self) -> Session:
        return Session.load(self.journal)

    @property
    def home(self) -> Context:
        """The view of the caller's own session, which is where its steps and what it sees are journaled."""
        return self._home or self

    def reaching(self, session: str) -> Context:
        """The same command's view of another session of the project."""
        if session == self.home.journal.session:
            return self.home
        journal = self.project.journal(session)
        journal.check_format()
        other = copy.copy(self)
        vars(other).pop("session", None)
        other._home = self.home
        other.journal = GrowingJournal(journal.path, lead=lead_of(session))
        other.memo = Memo()
        return other

    def look_at(self, paths: Iterable[str]) -> None:
        """Record what has changed at these paths."""
        with self.project.locked():
            self.recorder.see(self.home.journal.session, list(paths))

    def look_everywhere(self) -> None:
        with self.project.locked():
            self.recorder.catch_up(self.home.journal.session, thorough=True)

    def look_and_judge(self, paths: Collection[str]) -> UndoState:
        """Record what has changed at these paths, and say what is undone in them."""
        self.look_at(paths)
        return undo_state(self, paths)

    def key(self, path: str) -> str:
        """The recorded name of a path that the caller typed."""
        return self.project.key(files.identity(os.path.join(self.caller.cwd, os.path.expanduser(path))))

    def typed(self, key: str) -> str:
        """How the caller would type this path, in a shell or a slash command."""
        return quoting.quote(self.relative(key))

    def relative(self, key: str) -> str:
        """The path as the caller would give it, before any quoting."""
        path = key if key.startswith("/") else os.path.relpath(self.project.locate(key), self.caller.cwd)
        return f"./{path}" if path.startswith(("-", "~")) else path

    def remarks(self) -> Remarks:
        """What the user should hear beside the answer. Call it last: damage shows only as lines are read."""
        with self.project.locked():
            interrupted = self.project.db.load(INTERRUPTED) or ()
            if interrupted and not self.caller.is_preview:
                self.project.db.drop(INTERRUPTED)
            later = self.caller.is_named and sessions.successor(self.project, self.home.journal.session)
        damaged = self.journal.damaged | self.steps.journal.damaged
        return Remarks(
            interrupted, len(damaged), self.uncovered, self.root_state, later.session if later else ""
        )


def close_interrupted(recorder: Recorder, session: str) -> None:
    """Close the steps that a kill left open, and leave a note for the next command to report."""
    project = recorder.project
    if found := transaction.recover(project, Steps(project.steps)):
        project.db.save(INTERRUPTED, tuple(found))
    recorder.see(session, list(project.db.load(OWN_WRITES) or {}))


@contextmanager
def reading(caller: Caller, cache: Cache | None = None, hurried: bool = False) -> Iterator[Context]:
    """A context for a command that only reads. It lets go of the lock, so that no tool call waits."""
    project = find_project(caller)
    chosen = settings.load()
    project.hurried = hurried or caller.is_claude
    with closing(project):
        outbox.finish(project)
        with project.locked(urgent=True):
            context = Context(caller, Recorder(project, chosen), choose_session(project, caller), cache)
        yield context


@contextmanager
def writing(caller: Caller) -> Iterator[Context]:
    """A context that holds the project's lock until the command is done."""
    project = find_project(caller)
    chosen = settings.load()
    project.hurried = caller.is_claude
    with closing(project):
        outbox.finish(project)
        with project.locked(urgent=True), project.objects.remembering():
            session = choose_session(project, caller, must_be_sure=True)
            yield Context(caller, Recorder(project, chosen), session)


def find_project(caller: Caller) -> Project:
    near = project_around(caller.cwd)
    if caller.session and not sessions_like(near, caller.session):
        elsewhere = (project for project in all_projects() if sessions_like(project, caller.session))
        near = project_of_session(caller.session) or next(elsewhere, near)
        if caller.is_named and not sessions_like(near, caller.session):
            raise Refused(
                f'No session "{caller.session}" is recorded.',
                "Give at least eight characters of an id that agent-undo sessions --all lists.",
            )
    if not near.journals():
        raise NothingRecorded
    return near


def choose_session(project: Project, caller: Caller, must_be_sure: bool = False) -> str:
    if caller.session:
        alike = sessions_like(project, caller.session)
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


def sessions_like(project: Project, start: str) -> list[str]:
    """The sessions that an id may mean. It can be cut to its first eight characters or more."""
    if project.journal(start).exists():
        return [start]
    return [each.session for each in project.journals() if len(start) >= 8 and each.session.startswith(start)]
