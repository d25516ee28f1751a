"""What a hook event leads to. The daemon keeps one dispatcher; a lone hook makes its own."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from agent_undo.app import callers, notices, status, statusline_setup, terminal_setup, upkeep
from agent_undo.app.context import Cache, Caller, Remarks, close_interrupted
from agent_undo.app.notices import News
from agent_undo.claude import memory, startup
from agent_undo.claude.events import Event
from agent_undo.errors import UsageError
from agent_undo.record import closing, missed, upgrade
from agent_undo.record.recorder import Recorder
from agent_undo.record.saving import Unsaved
from agent_undo.scan import data
from agent_undo.scan.data import Data
from agent_undo.scan.repositories import copy_in_background
from agent_undo.scan.roots import FIRST_WAIT, Roots, take_first_snapshots
from agent_undo.scan.watcher import Watcher
from agent_undo.scan.workers import ScanWorkers
from agent_undo.store import growth
from agent_undo.store.coverage import Coverage
from agent_undo.store.format import OWN_WRITES, SETTINGS, gap_of
from agent_undo.store.index import update_index
from agent_undo.store.notes import SessionState
from agent_undo.store.project import Project, project_of_session, root_for
from agent_undo.system import places, processes, settings
from agent_undo.system.locks import Busy, locked
from agent_undo.system.wire import PATIENCE

_LOCK_TIMEOUT = 10.0
_FIRST_BYTES = 64 << 20  # of ignored data, before the repository's turn comes
_TOLD_AT = ("UserPromptSubmit", "PostToolUse")
_HEARD_AT = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")


class Abandoned(Exception):
    """The request gets no reply, as when its hook has given up on us. Nothing of it was recorded."""


@dataclass
class Handled:
    news: list[News] = field(default_factory=list)  # for Claude
    bad_settings: str = ""  # for the user, once
    uncovered: Remarks | None = None  # likewise
    keeps_more: bool = False  # likewise, after an upgrade
    unsaved: list[Unsaved] = field(default_factory=list)  # to ask about


class EarlyAnswer:
    """The means to let a hook go, with nothing to say, before its event is recorded."""

    def __init__(self, send: Callable[[], object]) -> None:
        self._send = send
        self.is_given = False

    def give(self) -> None:
        self.is_given = True
        self._send()


class HookDispatcher:
    def __init__(self, in_daemon: bool = False) -> None:
        self._in_daemon = in_daemon
        self._workers = ScanWorkers() if in_daemon else None
        self.recorders: dict[str, Recorder] = {}
        self.notebook = missed.Notebook()
        self._homes: dict[str, str] = {}  # each session's project
        self._caches: dict[str, Cache] = {}
        self._told_sizes: dict[str, int] = {}  # of the steps' journal, when each session last had its news
        self._ended_turns: set[str] = set()

    def handle(
        self, event: Event, hook_waits: Callable[[], bool] = lambda: True, early: EarlyAnswer | None = None
    ) -> Handled:
        """Record the event. Given `early`, the scan after a command runs while Claude reads its result."""
        is_heard = True

        def check_in_time() -> None:
            # What a call does ahead of the scan for its start would be taken for the user's.
            is_late = event.starts_call or time.time() - event.time > PATIENCE
            if is_heard and is_late and not hook_waits():
                raise Abandoned

        self.notebook.write()
        # A lock that was stuck at the last event must not hold up every call.
        timeout = PATIENCE if event.session and missed.has_failed(event.session) else _LOCK_TIMEOUT
        if early and self._can_answer_early(event):
            with contextlib.suppress(OSError):
                missed.write(event.session, missed.note_of(event, missed.NOT_YET))  # in case we are killed
                early.give()
                is_heard = False
        project = self._project(event)
        while True:
            with project.locked(timeout, urgent=True):
                check_in_time()
                recorder, trouble = self._recorder(project)
                wait = min(recorder.prepare(event), event.time + FIRST_WAIT - time.time())
                if wait <= 0:
                    return self._record(recorder, event, trouble, check_in_time, is_heard)
            time.sleep(0.03)

    def finish(self) -> None:
        """Deliver the queued records, which can wait until the hook has its answer."""
        for recorder in self.recorders.values():
            with contextlib.suppress(Busy), recorder.project.locked(_LOCK_TIMEOUT, urgent=True):
                recorder.deliver()
                recorder.store_data()

    def take_ended_turns(self) -> set[str]:
        """The projects in which a turn has ended since this was last asked."""
        roots = self._ended_turns
        self._ended_turns = set()
        return roots

    def keep_watch(self) -> None:
        for recorder in self.recorders.values():
            if recorder.open_calls:
                with contextlib.suppress(Busy), recorder.project.locked(_LOCK_TIMEOUT, urgent=True):
                    recorder.keep_watch()
                    recorder.deliver()

    def status(self, caller: Caller, with_controls: bool = False) -> status.Status:
        self.notebook.write()
        recorder = self.recorders.get(self._homes.get(caller.session or "", ""))
        try:
            return status.status(
                caller, recorder, self._caches, with_label=False, with_controls=with_controls
            )
        except status.Behind:
            raise Abandoned from None  # the status line's own process can wait for the entry; we cannot

    def reset(self) -> None:
        """Drop all state. After a fault, what the watcher has reported may have been rolled back."""
        if self._workers:
            self._workers.close()
        self._caches.clear()
        self._told_sizes.clear()
        while self.recorders:
            _, recorder = self.recorders.popitem()
            recorder.project.close()
            if recorder.watcher:
                recorder.watcher.close()

    def _record(
        self,
        recorder: Recorder,
        event: Event,
        bad_settings: str,
        check_in_time: Callable[[], None],
        is_heard: bool,
    ) -> Handled:
        project = recorder.project
        handled = Handled()
        if project.db.load(OWN_WRITES) is not None:
            close_interrupted(recorder, event.session)
        argv = processes.command_line(event.pid) if event.name == "SessionStart" and event.pid else []
        if event.name == "SessionStart":
            recorder.cover(startup.added_folders(argv, event.project_folder))
        with recorder.handling(event) as transaction:
            if event.name == "SessionStart":
                transaction.session(event.session).memory = memory.chosen_folders(argv, event.project_folder)
            if is_heard and event.name in _HEARD_AT:
                session = transaction.session(event.session)
                if _is_news(session, bad_settings):
                    handled.bad_settings = bad_settings
                given_up = (
                    root for root in recorder.snapshot.roots.in_use.values() if root.state.is_given_up
                )
                root = max(given_up, key=gap_of, default=None)
                if root and _is_news(session, gap_of(root)):
                    handled.uncovered = Remarks(uncovered=gap_of(root), root_state=root.state)
                if event.name == "UserPromptSubmit" and not event.is_own_command:
                    handled.keeps_more = upgrade.take_news(project)
                if event.name in _TOLD_AT and not event.agent and not event.is_own_command:
                    handled.news = notices.take_news(project, session)
                self._told_sizes[event.session] = session.told_size
            if event.name == "PreToolUse" and event.is_own_tool:
                callers.remember(project, event)
            if recorder.settings.ask_before_unsaved:
                handled.unsaved = transaction.unsaved
            check_in_time()  # if we were stopped meanwhile, the scan saw what came after the event
        if event.name in ("Stop", "Interrupt"):
            self._ended_turns.add(project.root)
        if event.name in ("SessionStart", "Stop"):
            with contextlib.suppress(OSError):
                statusline_setup.follow_update()
                if event.name == "SessionStart":
                    terminal_setup.follow_update()
                upkeep.start_if_due()
        return handled

    def _can_answer_early(self, event: Event) -> bool:
        """Whether the event is a command's plain end, with no news for Claude. It takes no lock."""
        recorder = self.recorders.get(self._homes.get(event.session, ""))
        if not (recorder and closing.is_plain_end(recorder.open_calls, event)):
            return False
        return bool(event.agent) or self._told_sizes.get(event.session) == recorder.project.steps.size()

    def _project(self, event: Event) -> Project:
        """The event's project. A session keeps its own, even if `git init` moves the work tree's top."""
        if event.session not in self._homes or not event.session:
            project = Project(root_for(event.project_folder))
            if event.session and not project.journal(event.session).exists():
                project = project_of_session(event.session) or project
            self._homes[event.session] = project.root
        root = self._homes[event.session]
        project = self.recorders[root].project if root in self.recorders else Project(root)
        project.hurried = True
        if event.session:
            project.journal(event.session).check_format()
        return project

    def _recorder(self, project: Project) -> tuple[Recorder, str]:
        """The project's recorder under the present settings, and what is wrong with those, if anything."""
        try:
            chosen = settings.load()
            trouble = ""
        except UsageError as error:
            # Not the defaults: they would store what an exclude rule kept out.
            last_good = project.db.load(SETTINGS)
            if last_good is None and b"exclude" in places.settings_file().read_bytes():
                raise
            chosen = last_good or settings.Settings()
            trouble = str(error)
        known = self.recorders.get(project.root)
        if known is None or known.settings != chosen:
            if known and known.watcher:
                known.watcher.close()
            watcher = Watcher() if self._in_daemon and chosen.watcher else None
            self.recorders[project.root] = Recorder(project, chosen, watcher, self._workers, hurried=True)
        return self.recorders[project.root], trouble


def update_indexes(roots: Iterable[str]) -> None:
    """Bring these projects' git indexes up to date. It is safe in a thread of its own."""
    for root in roots:
        # The next turn's end tries again, and `doctor` reports a lasting fault.
        with contextlib.suppress(Exception), contextlib.closing(Project(root)) as project:
            if project.folder.exists():
                update_index(project)


def cover_added_folders(project_folder: str, folders: list[str]) -> None:
    with contextlib.closing(Project(root_for(project_folder))) as project:
        if any(project.key(os.path.realpath(folder)).startswith("/") for folder in folders):
            with project.locked():
                Recorder(project, settings.load()).cover(folders)


def take_first_snapshot(root: str) -> None:
    with contextlib.closing(Project(root)) as project:
        with project.locked():
            chosen = project.db.load(SETTINGS) or settings.Settings()
        take_first_snapshots(project, chosen)
        update_index(project, timeout=60)
    store_data(root)


def store_data(root: str) -> None:
    """The background job for ignored data and repositories."""
    with contextlib.closing(Project(root)) as project, contextlib.suppress(Busy):
        job = data.job(project)
        with locked(job.lock, _LOCK_TIMEOUT):
            job.acknowledge()
            if not project.folder.exists():  # it was purged meanwhile
                return
            with project.locked(), project.db.transaction():
                chosen = project.db.load(SETTINGS) or settings.Settings()
                coverage = Coverage(project, chosen)
                coverage.know_roots(Roots(project, coverage).all)
            waiting = Data(project, coverage)
            waiting.cover_folders()
            waiting.store_files(most_bytes=_FIRST_BYTES)
            copy_in_background(project)
            waiting.store_files()
        if growth.may_exceed(int(chosen.max_store_mib * settings.MIB)):
            growth.upkeep_job().request()


def _is_news(session: SessionState, warning: str) -> bool:
    """Whether the session has yet to hear this warning. From now on it has."""
    if not warning or warning in session.warned:
        return False
    session.warned = [*session.warned[-9:], warning]
    return True
