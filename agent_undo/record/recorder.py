"""One project's recorder. It is the same in the resident server, in a lone hook and in a command."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from agent_undo.claude.events import Event
from agent_undo.record import closing, forks, handlers, missed, outbox
from agent_undo.record.books import Books
from agent_undo.store.calls import Call
from agent_undo.store.format import OWN_WRITES
from agent_undo.store.project import Project
from agent_undo.store.roots import UNFINISHED
from agent_undo.store.snapshot import Snapshot
from agent_undo.system import files
from agent_undo.system.processes import is_alive
from agent_undo.system.scouts import Scouts
from agent_undo.system.settings import Settings
from agent_undo.system.watcher import Watcher

SETTINGS_CHANGED = "the settings changed while it ran"


class Recorder:
    """Hold the project's lock for every method."""

    def __init__(
        self,
        project: Project,
        settings: Settings,
        watcher: Watcher | None = None,
        scouts: Scouts | None = None,
    ) -> None:
        self.project, self.settings, self.watcher = project, settings, watcher
        self.snapshot = Snapshot(project, settings, watcher, scouts)
        self.open_calls: list[Call] = []
        self._flag = handlers.question_flag(project)

    def prepare(self, event: Event) -> float:
        """See that the folders where this event happens are covered. Says how long a command should wait."""
        roots = self.snapshot.roots
        with self.project.db.transaction():
            self._follow_settings()
            for path in {"", *(path for path, root in roots.all.items() if root.gap == UNFINISHED)}:
                roots.want(path)
            if event.name != "PreToolUse" or not event.is_command:
                return 0
            root = self.snapshot.root_for(os.path.realpath(event.cwd))
            roots.want(root)
            return max(map(roots.still_due, roots.all))

    def cover(self, folders: Iterable[str]) -> None:
        """Directories that were added to the session."""
        with self.project.db.transaction():
            self._follow_settings()
            for key in (self.project.key(os.path.realpath(folder)) for folder in folders):
                if key.startswith("/"):
                    self.snapshot.roots.add(key)

    @contextmanager
    def handling(self, event: Event) -> Iterator[Books]:
        """Record the event. The caller may add to the same transaction."""
        with self._books(event.session, event) as books:
            if handler := handlers.HANDLERS.get(event.name):
                handler(books, event)
            books.enter_jobs(event.time)
            yield books

    def keep_watch(self) -> None:
        """While a call is open, store the versions that come and go: no hook marks an answer or an Esc."""
        with self._books(self.open_calls[0].session) as books:
            closing.settle(books)
            if books.work.calls:
                books.observe()
            for call in books.work.calls:
                call.watched = call.asked
                if call.path and call.waiting:
                    books.observe_for(call)

    def catch_up(self, session: str, thorough: bool = False, idle: bool = False) -> None:
        """Before a command reads the journals. `idle` says that the session's main agent is at rest."""
        with self._books(session) as books:
            closing.settle(books, lambda call: idle and (call.session, call.agent) == (session, ""))
            if thorough or books.work.jobs:
                books.observe()
            books.enter_jobs(time.time())
        self.deliver()

    def see(self, session: str, paths: list[str]) -> None:
        """Bring just these paths up to date, as before and after we write to them."""
        with self._books(session) as books:
            books.observe_around(paths)
            for path in paths:
                if not self.snapshot.covers(path) and self.snapshot.state(path).blob:
                    books.observe_file(path)
            self.project.db.drop(OWN_WRITES)
        self.deliver()

    def deliver(self) -> None:
        outbox.deliver(self.project, self.snapshot.coverage)

    @contextmanager
    def _books(self, session: str, event: Event | None = None) -> Iterator[Books]:
        self.deliver()  # what a killed process left
        notes = missed.notes(session) if session else {}
        with self.snapshot.moving():
            self._follow_settings()
            books = Books(self.project, self.snapshot, session)
            if event and session:
                handlers.greet(books, event)
            if session and books.session(session).orphan:
                forks.adopt(books, books.session(session))
            books.work.jobs = [job for job in books.work.jobs if _still_runs(books, job.call)]
            handlers.account_for_missed(books, session, list(notes.values()))
            yield books
            books.close()
        for path in notes:
            path.unlink(missing_ok=True)
        self.open_calls = books.work.calls
        self._flag_questions()

    def _follow_settings(self) -> None:
        """Take the snapshot anew if the settings now cover other files."""
        if self.snapshot.roots.note_settings():
            books = Books(self.project, self.snapshot, "")
            books.start_over(SETTINGS_CHANGED, lasting=False)
            books.close()

    def _flag_questions(self) -> None:
        if not any(call.waiting and call.signals for call in self.open_calls):
            self._flag.unlink(missing_ok=True)
        elif not self._flag.exists():
            files.replace_file(self._flag, b"")


def _still_runs(books: Books, call: Call) -> bool:
    session = books.session(call.session)
    return bool(call.claims) or (is_alive(session.pid) if session.pid else session.alive)
