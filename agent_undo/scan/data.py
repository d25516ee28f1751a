"""Storing the ignored data that scans have left waiting, small before large."""

from __future__ import annotations

from agent_undo.model import State
from agent_undo.scan.backlog import read_if_unchanged
from agent_undo.scan.intake import Intake
from agent_undo.scan.reader import NO_HURRY
from agent_undo.scan.roots import Roots
from agent_undo.scan.scanner import Scanner
from agent_undo.store import mirror
from agent_undo.store.coverage import EXCLUDED, Coverage
from agent_undo.store.data_budget import OVER_BUDGET, DataBudget
from agent_undo.store.database import Database
from agent_undo.store.format import FolderSkip
from agent_undo.store.late_files import is_stand_in, stand_in
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import Row, StatCache, split
from agent_undo.system.dataless import DATALESS
from agent_undo.system.jobs import BackgroundJob

_QUICK_BYTES = 8 << 20  # quicker to store than to start a process for
_QUICK_PATHS = 300
_FILES_AT_ONCE = 1000
_BYTES_AT_ONCE = 32 << 20
_WAITING = State.unknown(FolderSkip.WAITING.value)


def job(project: Project) -> BackgroundJob:
    return BackgroundJob(project.lock_file("data"), ("store-data", project.root))


class Data:
    """Its methods take the project's lock, but not while they read. Do not call them in a transaction."""

    def __init__(self, project: Project, coverage: Coverage) -> None:
        self._project = project
        self._coverage = coverage

    def is_waiting(self) -> bool:
        with self._project.locked():
            return bool(StatCache(self._project.db).waiting(1))

    def store_what_is_quick(self) -> None:
        """Store it all if it is little, and else leave it to the background."""
        with self._project.locked():
            waiting = StatCache(self._project.db).waiting(_QUICK_PATHS)
        if len(waiting) < _QUICK_PATHS and not job(self._project).is_under_way():
            self.cover_folders(Intake(self._project, self._coverage, _QUICK_PATHS))
            self.store_files(_QUICK_BYTES)
        if self.is_waiting():
            job(self._project).request()

    def cover_folders(self, intake: Intake | None = None) -> None:
        """List the waiting folders. Their files then wait in turn."""
        project = self._project
        with project.locked():
            cache = StatCache(project.db)
            folders = {path: row for path, row in cache.waiting().items() if row.is_folder}
            room = self._coverage.settings.max_data_files - cache.ignored_totals()[0] if folders else 0
            roots = Roots(project, self._coverage)
            known = list(roots.all)
        intake = intake or Intake(project, self._coverage, max(room, 0), FolderSkip.CROWDED)
        for folder, row in folders.items():
            listed = StatCache(database := Database(None))
            with database.transaction():
                Scanner(project, listed, self._coverage, known, intake).adopt(
                    [folder], NO_HURRY, as_data=True
                )
            with project.locked(), project.db.transaction():
                if (cache := StatCache(project.db)).get(folder) == row:
                    cache.put(folder, listed.get(folder) or row.skipped(FolderSkip.UNREADABLE))
                    cache.absorb(listed)
                    roots.new_epoch()

    def store_files(self, most_bytes: float = float("inf")) -> None:
        with self._project.locked():
            waiting = StatCache(self._project.db).waiting()
        batch: dict[str, Row] = {}
        size = total = 0
        for path, row in sorted(waiting.items(), key=lambda item: item[1].size):
            total += row.size
            if total > most_bytes:
                break
            if batch and (len(batch) >= _FILES_AT_ONCE or size + row.size > _BYTES_AT_ONCE):
                self._store(batch)
                batch, size = {}, 0
            if not row.is_folder:
                batch[path] = row
                size += row.size
        self._store(batch)

    def _store(self, batch: dict[str, Row]) -> None:
        project = self._project
        with project.locked(), project.db.transaction():
            cache, budget = StatCache(project.db), DataBudget(project, self._coverage)
            batch = {path: row for path, row in batch.items() if cache.get(path) == row}
            fitting = {path: row for path, row in batch.items() if budget.takes(row.size)}
            budget.save()
        with project.objects.batch(len(fitting)) as put:
            states = {
                path: read_if_unchanged(project, self._coverage, path, stand_in(row.signature), True, put)
                for path, row in fitting.items()
            }
        with project.locked(), project.db.transaction():
            cache = StatCache(project.db)
            for path, row in batch.items():
                if cache.get(path) == row:
                    cache.put(path, row._replace(state=states.get(path, State.unknown(OVER_BUDGET))), row)


def look_again(project: Project, coverage: Coverage) -> None:
    """Have all data that is not stored wait again, as there may be room now. Hold the project's lock."""
    cache = StatCache(project.db)
    for path, row in cache.unstored().items():
        if not row.ignored or is_stand_in(row.state) or row.state.reason in (EXCLUDED, DATALESS):
            continue
        if row.is_folder:
            parent = cache.get(split(path)[0])
            is_due = not coverage.why_skipped(path, True, is_topmost=not (parent and parent.ignored))
        else:
            is_due = not coverage.why_unread(path, row.size, ignored=True)
        if is_due and not row.is_skipped(FolderSkip.UNREADABLE):
            cache.put(path, row._replace(state=_WAITING), row)


def let_go(project: Project) -> bool:
    """Give up the snapshot's copies of large data, which the next session takes again. True if it had any."""
    large = project.objects.large.names()
    with project.locked(), project.db.transaction():
        cache = StatCache(project.db)
        held = {path: row for path, row in cache.ignored().items() if row.state.blob in large}
        for path, row in held.items():
            cache.put(path, row._replace(state=_WAITING), row)
        return bool(held) | mirror.forget_all(project)
