"""The folders that a project's snapshot covers, and each one's first snapshot."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from agent_undo.model import is_within
from agent_undo.scan.intake import Intake
from agent_undo.scan.reader import NO_HURRY
from agent_undo.scan.scanner import Scanner, TooLarge, Visit
from agent_undo.store import format
from agent_undo.store.coverage import Coverage
from agent_undo.store.database import Database
from agent_undo.store.notes import Root, RootState
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import StatCache
from agent_undo.system import files, places, processes
from agent_undo.system.dataless import is_dataless
from agent_undo.system.locks import is_held, locked
from agent_undo.system.settings import MIB, Settings

FIRST_WAIT = 20.0  # calls wait for a first snapshot until it is this old
_RESTART_AFTER = 3.0
_STARTING = 60.0  # the MCP server learns of a session's added folders at about the time that it starts
_COVERING = (
    "include",
    "exclude",
    "max_file_mib",
    "max_ignored_kib",
    "max_project_files",
    "max_project_mib",
    "save_ignored",
    "max_data_mib",
    "max_data_file_mib",
    "max_data_files",
)
# Quicker to store than to start a process for.
_SMALL_FILES = 300
_SMALL_BYTES = 8 * MIB


class Roots:
    """The roots of one project, by their paths. Hold the project's lock."""

    def __init__(self, project: Project, coverage: Coverage) -> None:
        self._project = project
        self._coverage = coverage
        self._stored: str | None = None
        self._all: dict[str, Root] = {}

    @property
    def all(self) -> dict[str, Root]:
        # Every event asks a dozen times, and roots hardly ever change.
        stored = self._project.db.text_of(format.ROOTS)
        if stored != self._stored:
            self._all = self._project.db.load(format.ROOTS) or {}
            self._stored = stored
        return dict(self._all)

    @property
    def in_use(self) -> dict[str, Root]:
        """Those that sessions work in, which calls wait for and users hear of."""
        return {path: root for path, root in self.all.items() if not root.standby}

    @property
    def ready(self) -> list[str]:
        return self.in_state(RootState.READY)

    @property
    def epoch(self) -> str:
        """A value that changes whenever folders become covered with no event to say so."""
        return str(self._project.db.load(format.EPOCH))

    def in_state(self, state: RootState) -> list[str]:
        return [path for path, root in self.all.items() if root.state is state]

    def holding(self, path: str) -> str | None:
        """The innermost root that this path lies in."""
        return max((root for root in self.all if is_within(path, root)), key=len, default=None)

    def still_due(self, path: str) -> float:
        """How much longer a command should wait for this root."""
        root = self.all[path]
        if root.state is not RootState.SNAPSHOTTING:
            return 0
        return max(0, root.since + FIRST_WAIT - time.time())

    def want(self, path: str, retry: bool = False, standby: bool = False) -> None:
        """Cover this folder: at once if it is small, else in the background."""
        root = self.all.get(path)
        if root and root.standby and not standby:
            self.set(path, root := replace(root, standby=False))
        standby = root.standby if root else standby
        now = time.time()
        location = self._project.locate(path)
        if root and root.state is RootState.SNAPSHOTTING:
            if now - root.started > _RESTART_AFTER and not is_held(self._project.lock_file("first")):
                self._start(path, replace(root, started=now))
        elif root and not (retry and root.state.is_given_up):
            return
        elif places.holds_home(location):
            self.set(path, Root(now, RootState.HOME, standby=standby))
        elif _is_small(location):
            scanned, excess = _first_scan(self._project, self._coverage, path, list(self.all))
            self.finish(path, scanned, excess, standby)
        else:
            self._start(path, Root(now, RootState.SNAPSHOTTING, started=now, standby=standby))

    def add(self, path: str) -> None:
        """Cover a directory that a session was given."""
        holder = self.holding(path)
        self._project.db.save(format.ADDED_ROOTS, {**self._lately_added(), holder or path: time.time()})
        self.want(holder or path, retry=holder == path)

    def start_session(self, alone: bool) -> None:
        """Let go of what other sessions added: all if none of them runs, else what could not be covered."""
        kept = {*self._lately_added(), *self.all.keys() - self.in_use.keys()}
        if not alone:
            kept.update(self.ready)
        self.drop(self.all.keys() - kept)
        self.want("", retry=True)

    def note_settings(self) -> bool:
        """Store the settings. Returns whether they cover other files than those stored before."""
        old = self._project.db.load(format.SETTINGS)
        new = self._coverage.settings
        if new.exclude or new.include:
            self._coverage.know_roots(self.all)
        if old != new:
            self._project.db.save(format.SETTINGS, new)
        return old is not None and any(getattr(old, name) != getattr(new, name) for name in _COVERING)

    def finish(self, path: str, scanned: StatCache, excess: str, standby: bool) -> None:
        """Take in a root's first snapshot, unless it went past a limit."""
        if excess:
            self.set(path, Root(time.time(), RootState.TOO_LARGE, excess, standby=standby))
        else:
            StatCache(self._project.db).absorb(scanned)
            self.set(path, Root(time.time(), standby=standby))

    def adopt(self, folders: Iterable[str]) -> None:
        """Cover folders that were skipped, as if their files had been there all along."""
        intake = Intake(self._project, self._coverage, room=0)
        scanner = Scanner(self._project, StatCache(self._project.db), self._coverage, self.ready, intake)
        scanner.adopt(folders, timeout=5)
        self.new_epoch()

    def drop(self, paths: Iterable[str]) -> None:
        """Stop covering these. The project itself stays."""
        for path in set(paths) - {""}:
            StatCache(self._project.db).forget(path)
            others = {name: root for name, root in self.all.items() if name != path}
            self._project.db.save(format.ROOTS, others)

    def start_over(self, excess: str, keep: Iterable[str]) -> None:
        """Empty the stat cache, but for these files. Past a limit, commands go unrecorded in this session."""
        known = self.in_use
        cache = StatCache(self._project.db)
        kept = {path: row for path in keep if (row := cache.get(path))}
        cache.clear()
        for path, row in kept.items():
            cache.put(path, row)
        self._project.git.index.unlink(missing_ok=True)
        self._project.db.drop(format.DATA_SIZE)
        too_large = Root(time.time(), RootState.TOO_LARGE, excess)
        self._project.db.save(format.ROOTS, dict.fromkeys(known, too_large) if excess else {})
        self.new_epoch()
        for path in known:
            self.want(path)

    def set(self, path: str, root: Root) -> None:
        self._project.db.save(format.ROOTS, {**self.all, path: root})
        self.new_epoch()

    def _lately_added(self) -> dict[str, float]:
        noted = self._project.db.load(format.ADDED_ROOTS) or {}
        return {path: when for path, when in noted.items() if when > time.time() - _STARTING}

    def _start(self, path: str, root: Root) -> None:
        self.set(path, root)
        processes.start_in_background("first-snapshot", self._project.root)

    def new_epoch(self) -> None:
        self._project.db.save(format.EPOCH, os.urandom(8).hex())


def take_first_snapshots(project: Project, settings: Settings) -> None:
    """The background job. It holds the project's lock only to hand over the result."""
    coverage = Coverage(project, settings)
    roots = Roots(project, coverage)
    with locked(project.lock_file("first"), 600):
        with project.locked():
            due = roots.in_state(RootState.SNAPSHOTTING)
            known = list(roots.all)
        for path in due:
            scanned, excess = _first_scan(project, coverage, path, known)
            with project.locked(), project.db.transaction():
                # The project may have been purged meanwhile, or its settings changed.
                if path in roots.all and project.db.load(format.SETTINGS) == settings:
                    roots.finish(path, scanned, excess, roots.all[path].standby)


def _first_scan(project: Project, coverage: Coverage, root: str, others: list[str]) -> tuple[StatCache, str]:
    """Scan a root into a stat cache in memory. Also returns the limit that it is past, if any."""
    coverage.know_roots([root, *others])
    database = Database(None)
    cache = StatCache(database)
    try:
        with database.transaction():
            visit = Visit(root, deep=True, new=True, quiet=True)
            intake = Intake(project, coverage, room=0)  # the data comes afterwards
            Scanner(project, cache, coverage, [root, *others], intake).scan(
                [visit], NO_HURRY, everything=True
            )
    except TooLarge as excess:
        return cache, str(excess)
    return cache, ""


def _is_small(location: str) -> bool:
    count = size = 0
    for folder, folders, names in os.walk(location):
        folders[:] = [name for name in folders if name not in files.VERSION_CONTROL]
        count += len(names) + len(folders)
        if count > _SMALL_FILES:
            return False
        with suppress(OSError):
            folders[:] = [name for name in folders if not is_dataless(os.lstat(f"{folder}/{name}"))]
            size += sum(os.lstat(f"{folder}/{name}").st_size for name in names)
    return size <= _SMALL_BYTES
