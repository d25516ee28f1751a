"""One project's recorder. It is the same in the daemon, in a lone hook and in a command."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

from agent_undo.claude import start_signal
from agent_undo.claude.events import Event
from agent_undo.model import git_item
from agent_undo.record import closing, forks, handlers, idle_jobs, missed, outbox, starts, unheard, upgrade
from agent_undo.record.transaction import RecordTransaction
from agent_undo.scan import data
from agent_undo.scan.data import Data
from agent_undo.scan.snapshot import Snapshot
from agent_undo.scan.watcher import Watcher
from agent_undo.scan.workers import ScanWorkers
from agent_undo.store import cap
from agent_undo.store.calls import Call
from agent_undo.store.format import DATA_WAIT, OWN_WRITES, session_note
from agent_undo.store.notes import RootState
from agent_undo.store.project import Project
from agent_undo.system import files
from agent_undo.system.effects import effects_of
from agent_undo.system.settings import Settings

SETTINGS_CHANGED = "the settings changed while it ran"
_LATEST_SESSIONS = 4


class Recorder:
    """Turns events and scans into records. Hold the project's lock for every method."""

    def __init__(
        self,
        project: Project,
        settings: Settings,
        watcher: Watcher | None = None,
        workers: ScanWorkers | None = None,
        hurried: bool = False,
    ) -> None:
        self.project = project
        self.settings = settings
        self.watcher = watcher
        self.snapshot = Snapshot(project, settings, watcher, workers, hurried)
        self.open_calls: list[Call] = []
        self._has_spare_copies = False
        self._flag = starts.question_flag(project)

    def prepare(self, event: Event) -> float:
        """See that the folders where this event happens are covered. Says how long a command should wait."""
        roots = self.snapshot.roots
        with self.project.db.transaction():
            self._follow_settings()
            for path in sorted({"", *roots.in_state(RootState.SNAPSHOTTING)}):
                roots.want(path, standby=bool(path))  # one that is in use stays so
            if event.name != "PreToolUse" or not event.is_command:
                return 0
            root = self.snapshot.root_for(os.path.realpath(event.cwd))
            roots.want(root)
            if wait := max(map(roots.still_due, roots.in_use)):
                return wait
        return self._wait_for_data(event)

    def store_data(self) -> bool:
        """Store what waits, or have that done. Returns whether some still does."""
        if "" in self.snapshot.roots.in_state(RootState.SNAPSHOTTING):
            return False  # the project's own files come first, and their job goes on to the rest
        waiting = Data(self.project, self.snapshot.coverage)
        if waiting.is_waiting():
            waiting.store_what_is_quick()
        if self.snapshot.repositories.is_copying():
            data.job(self.project).request()
            return True
        return waiting.is_waiting()

    def _roots_ready_at(self) -> float:
        return max(root.since for root in self.snapshot.roots.in_use.values())

    def _wait_for_data(self, event: Event) -> float:
        """How long a command should wait for ignored data and the repository. Only the first one does."""
        if event.tool == "Bash" and effects_of(event.command, os.path.realpath(event.cwd)).only_reads:
            return 0
        database = self.project.db
        until = database.load(DATA_WAIT)
        if not self.store_data():
            if until is not None:
                database.drop(DATA_WAIT)
            return 0
        if until is None:
            database.save(
                DATA_WAIT, until := max(event.time, self._roots_ready_at()) + self.settings.data_wait_seconds
            )
        return until - time.time()

    def cover(self, folders: Iterable[str]) -> None:
        """Cover directories that were added to the session."""
        with self.project.db.transaction():
            self._follow_settings()
            for key in (self.project.key(os.path.realpath(folder)) for folder in folders):
                if key.startswith("/"):
                    self.snapshot.roots.add(key)

    @contextmanager
    def handling(self, event: Event) -> Iterator[RecordTransaction]:
        """Record the event. The caller may add to the same transaction."""
        with self._transaction(event.session, event) as transaction:
            if handler := handlers.HANDLERS.get(event.name):
                handler(transaction, event)
            transaction.write_job_entries(event.time)
            yield transaction

    def keep_watch(self) -> None:
        """While a call is open, store the versions that come and go: no hook marks an answer or an Esc."""
        with self._transaction(self.open_calls[0].info.session) as transaction:
            closing.settle(transaction)
            if transaction.work.calls:
                transaction.glance()
            for call in transaction.work.calls:
                call.note_watch()
                if call.info.path and call.is_waiting:
                    transaction.observe_for(call)

    def catch_up(self, session: str, thorough: bool = False, idle: bool = False) -> None:
        """Close the calls that are over and deliver all records, before a command reads the journals.

        `idle` says that the session's main agent is at rest.
        """
        with self._transaction(session, looks=True) as transaction:
            closing.settle(transaction, lambda call: idle and call.info.is_by(session, agent=""))
            if thorough or transaction.work.jobs:
                transaction.observe()
            transaction.write_job_entries(time.time())
            if not transaction.work.calls:
                idle_jobs.take_note(transaction.work.jobs)
        self.deliver()

    def see(self, session: str, paths: list[str]) -> None:
        """Bring just these paths up to date, as before and after we write to them."""
        with self._transaction(session) as transaction:
            transaction.is_at_rest = True
            transaction.observe_around(paths)
            if any(map(git_item, paths)):
                transaction.observe_git()
            for path in paths:
                if not self.snapshot.covers(path) and self.snapshot.state(path).blob:
                    transaction.observe_file(path)
            self.project.db.drop(OWN_WRITES)
        self.deliver()

    def deliver(self) -> None:
        outbox.deliver(self.project, self.snapshot.coverage, self.snapshot.hurried)
        if self._has_spare_copies:
            self._has_spare_copies = False
            cap.drop_passing(self.project)

    @contextmanager
    def _transaction(
        self, session: str, event: Event | None = None, looks: bool = False
    ) -> Iterator[RecordTransaction]:
        """`looks` has the session's transcript searched for calls that went unrecorded."""
        self.deliver()  # what a killed process left
        sessions = [*self._predecessors(event), session] if session else []
        notes = {name: missed.notes(name) for name in sessions}
        with self.snapshot.moving():
            self._follow_settings()
            transaction = RecordTransaction(self.project, self.snapshot, session)
            if event and session:
                handlers.note_event(transaction, event)
            if session and transaction.session(session).orphan:
                forks.adopt(transaction, transaction.session(session))
            transaction.work.jobs = [
                job for job in transaction.work.jobs if _still_runs(transaction, job.call)
            ]
            starts.start_marked_calls(transaction, self._flag)
            for name, own in notes.items():
                if name == session:
                    unheard.account(transaction, name, list(own.values()), event, looks)
                else:
                    unheard.account(transaction, name, list(own.values()), None, looks=True)
            yield transaction
            transaction.close()
        for path in chain.from_iterable(notes.values()):
            path.unlink(missing_ok=True)
        self.open_calls = transaction.work.calls
        self._has_spare_copies |= transaction.has_spare_copies
        self._flag_questions()

    def _predecessors(self, event: Event | None) -> list[str]:
        """The sessions before one that starts, whose last calls it must not take for the user's work."""
        if not event or event.name != "SessionStart":
            return []
        latest = (journal.session for journal in self.project.journals()[:_LATEST_SESSIONS])
        others = (name for name in latest if name != event.session)
        return [name for name in others if self.project.db.text_of(session_note(name))]

    def _follow_settings(self) -> None:
        """Take the snapshot anew if the settings now cover other files."""
        upgrade.catch_up(self.project, self.snapshot)
        if self.snapshot.roots.note_settings():
            transaction = RecordTransaction(self.project, self.snapshot, "")
            transaction.start_over(SETTINGS_CHANGED, lasting=False)
            transaction.close()

    def _flag_questions(self) -> None:
        if not any(call.is_waiting and call.info.signals for call in self.open_calls):
            start_signal.lower(self._flag)
        elif not self._flag.exists():
            files.replace_file(self._flag, b"")


def _still_runs(transaction: RecordTransaction, call: Call) -> bool:
    return bool(call.claims) or transaction.session(call.info.session).client_runs
