"""The steps of a clean-up, each taken in every project. One project's fault does not stop the others."""

from __future__ import annotations

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from agent_undo.errors import Fault
from agent_undo.record import missed
from agent_undo.scan import data
from agent_undo.store import cap, retention, sessions
from agent_undo.store.cap import Worth
from agent_undo.store.journal import TooNew
from agent_undo.store.project import Project, all_projects
from agent_undo.system import files, places
from agent_undo.system.git import GitFailed

_UNUSED_AFTER = 3600


def store_size() -> int:
    return files.disk_usage(places.store() / "projects")


class Tidying:
    """One clean-up of every project, and what came of it."""

    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self.removed: list[str] = []
        self.dropped = 0
        self.cramped: set[str] = set()  # the projects that there was no room to pack
        self._history: dict[str, list[tuple[Worth, int]]] = {}

    def remove(self, sessions: Iterable[tuple[str, str]]) -> None:
        """Forget sessions, each given as its project's root and its id."""
        by_project: dict[str, list[str]] = defaultdict(list)
        for root, session in sessions:
            by_project[root].append(session)
            self.removed.append(session)
        for root, names in by_project.items():
            with self.tending(project := Project(root)):
                self._note_room(project, forget_sessions(project, names))

    def tidy(self, thorough: bool, limit: int) -> None:
        for project in all_projects():
            with self.tending(project):
                retention.sweep(project)
                is_old = (project.folder / "root").stat().st_mtime < time.time() - _UNUSED_AFTER
                if is_old and not project.journals():
                    retention.remove(project, if_unused=True)
                elif thorough:
                    self._note_room(project, retention.trim_steps(project) & retention.compact(project))
                elif retention.is_scattered(project):
                    self._note_room(project, retention.compact(project))
                elif store_size() > limit:
                    self._note_room(project, retention.compact(project, sparingly=True))

    def let_go_of_spare_copies(self) -> bool:
        """Drop the copies of large data and repositories where no session runs. True if there were any."""
        found = False
        for project in all_projects():
            with self.tending(project):
                with project.locked():
                    is_idle = not sessions.living(project)
                if is_idle and data.let_go(project):
                    retention.free_whole_files(project)
                    found = True
        return found

    def pack(self) -> None:
        """Be rid of the copies that a project holds twice."""
        for project in all_projects():
            with self.tending(project):
                if not retention.is_packed(project):
                    self._note_room(project, retention.compact(project))

    def weigh(self, limit: int) -> tuple[int, Worth]:
        """The size of what cannot go, and the worth up to which the rest must."""
        needed = 0
        self._history = {}
        for project in all_projects():
            with self.tending(project):
                own, self._history[project.root] = retention.weigh(project)
                needed += own
            if project.root not in self._history:
                needed += files.disk_usage(project.folder)
        return needed, cap.horizon([each for own in self._history.values() for each in own], needed, limit)

    def drop_contents(self, horizon: Worth) -> bool:
        """Drop what was weighed and is worth no more than this. Returns whether there was any."""
        before = self.dropped
        for root, history in self._history.items():
            if count := sum(worth <= horizon for worth, _ in history):
                with self.tending(project := Project(root)):
                    self._note_room(project, retention.compact(project, horizon, sparingly=True))
                    self.dropped += 0 if root in self.cramped else count
        return self.dropped > before

    def _note_room(self, project: Project, had_room: bool) -> None:
        self.cramped.discard(project.root)
        if not had_room:
            self.cramped.add(project.root)

    @contextmanager
    def tending(self, project: Project) -> Iterator[None]:
        """Collect a project's fault in place of raising it, so that the other projects still expire."""
        try:
            with closing(project), suppress(TooNew):
                yield
        except (GitFailed, OSError, sqlite3.Error) as error:
            cause = f"Cannot tidy the store of {project.root}: {missed.reason_for(error)}."
            self.faults.append(Fault(cause, "Run /agent-undo doctor there."))


def forget_sessions(project: Project, names: list[str]) -> bool:
    """Forget these sessions. False if the disk is too full to be rid of all their contents."""
    for name in names:
        missed.forget(name)
    retention.forget(project, names)
    retention.remove(project, if_unused=True)
    if not project.folder.exists():
        return True
    retention.sweep(project)
    retention.free_whole_files(project)
    return retention.trim_steps(project) & retention.compact(project)
