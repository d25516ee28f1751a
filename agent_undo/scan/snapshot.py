"""The snapshot of a project's roots, and moving it up to the present. Hold the project's lock.

A root is the project itself (""), an added directory, or a subagent's work tree.
"""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from agent_undo.model import ABSENT, Change, State, is_within, parents
from agent_undo.scan.backlog import Backlog
from agent_undo.scan.intake import ROOM_IN_A_HOOK, Intake
from agent_undo.scan.reader import NO_HURRY, Candidate, ObservedChange, Reader, is_current
from agent_undo.scan.repositories import Repositories
from agent_undo.scan.roots import Roots
from agent_undo.scan.scanner import Scanner, Visit
from agent_undo.scan.watcher import Watcher
from agent_undo.scan.workers import ScanWorkers
from agent_undo.store.coverage import Coverage
from agent_undo.store.format import OWN_WRITES
from agent_undo.store.late_files import is_stand_in
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import StatCache, split
from agent_undo.system import files, places, sqlite_files
from agent_undo.system.settings import Settings

TIMEOUT = 1.0  # seconds that a hook's scan spends on storing; the rest is the backlog
BACKLOG_TIMEOUT = 8.0  # seconds that a command waits for that, as it may overwrite those files


class Snapshot:
    def __init__(
        self,
        project: Project,
        settings: Settings,
        watcher: Watcher | None = None,
        workers: ScanWorkers | None = None,
        hurried: bool = False,
    ) -> None:
        """A `hurried` one works for hooks, and leaves slow work to the background."""
        self.hurried = hurried
        self._project = project
        self.coverage = Coverage(project, settings)
        self.roots = Roots(project, self.coverage)
        self.repositories = Repositories(project, settings)
        self._watcher = watcher
        self._workers = workers
        self._watched_epoch = ""

    @property
    def _cache(self) -> StatCache:
        return StatCache(self._project.db)

    @contextmanager
    def moving(self) -> Iterator[None]:
        """Open a transaction. If it fails, the next scan is a full one: the watcher's news went with it."""
        try:
            with self._project.db.transaction():
                yield
        except BaseException:
            self._watched_epoch = ""
            raise

    def scan(self, thorough: bool = False, is_glance: bool = False) -> list[ObservedChange]:
        """All that changed since the last scan. A thorough one trusts neither the watcher nor old rules.

        A glance, in the middle of a call, leaves new and large ignored data to the next scan.
        """
        scan = partial(self._scan, is_glance=is_glance)
        if thorough:
            self.coverage.forget_rules()
        touched = self._watcher.drain() if self._watcher else None
        epoch = self.roots.epoch
        if (differing := self._differing_folders()) is not None:
            observations = scan(map(Visit, differing))
        elif touched is None or thorough or epoch != self._watched_epoch:
            observations = scan((Visit(root, deep=True) for root in self.roots.ready), everything=True)
            self._watched_epoch = epoch
        else:
            shallow = map(Visit, {*touched.folders, *self._cache.always_scan()})
            observations = scan([*shallow, *(Visit(tree, deep=True) for tree in touched.trees)])
        if thorough or any(split(each.change.path)[1] == ".gitignore" for each in observations):
            self._adopt_unignored()
        if thorough:
            self.roots.drop(root for root in self.roots.all if not os.path.isdir(self._project.locate(root)))
        return observations

    def scan_around(self, paths: Iterable[str]) -> list[ObservedChange]:
        """Scan only the folders that lead to these paths."""
        return self._scan(map(Visit, {"", *(folder for path in paths for folder in parents(path))}))

    def store_backlog(self) -> None:
        """Store what scans have left for later, before a command can overwrite it."""
        Backlog(self._project, self.coverage).store_for(BACKLOG_TIMEOUT)

    def root_for(self, folder: str) -> str:
        """The root that a command in this folder works in. It may be one that is not covered yet."""
        key = self._project.key(folder)
        tree = places.enclosing_work_tree(folder)
        holder = self.roots.holding(key)
        if holder is None:
            return self._project.key(tree or folder) if key.startswith("/") else ""
        if tree and is_within(inner := self._project.key(tree), holder) and holder in self.roots.ready:
            return inner if self._is_passed_over(inner, holder) else holder
        return holder

    def covers(self, path: str) -> bool:
        return self._cache.digest(split(path)[0]) is not None

    def was_folder(self, path: str) -> bool:
        row = self._cache.get(path)
        return row is not None and row.is_folder

    def state(self, path: str) -> State:
        row = self._cache.get(path)
        return row.state if row else ABSENT

    def is_ignored(self, path: str) -> bool:
        row = self._cache.get(path)
        return row is not None and row.ignored

    def look(self, path: str) -> ObservedChange | None:
        """Bring one file up to date, covered or not. With no row, it was absent."""
        if files.under_version_control(path) or sqlite_files.is_side_file(self._project.locate(path)):
            return None
        cache = self._cache
        location = self._project.locate(path)
        old = cache.get(path)
        if old and is_stand_in(old.state):
            Backlog(self._project, self.coverage).store_one(path, old.state)
            old = cache.get(path)
        found = sqlite_files.lstat(location)
        if found and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
            if old and old.state.known and is_current(old, found):
                return None
            cache.distrust(split(path)[0])
            objects = self._project.objects
            put = objects.put_quickly if self.hurried else objects.put
            # An Edit's file is stored whatever its ignore rules say; the journal's writer asks about those.
            observed = Reader(self._project, self.coverage).read(cache, Candidate(path, found, old), put)
            if old and old.ignored and (row := cache.get(path)):
                cache.put(path, row._replace(ignored=True))
            return observed
        if found or not old or old.is_folder:
            return None
        cache.drop(path)
        cache.distrust(split(path)[0])
        return ObservedChange(Change(0, path, old.state, ABSENT, ignored=old.ignored), time.time())

    def _is_passed_over(self, tree: str, holder: str) -> bool:
        """Whether the scan around a work tree skips it, as with a subagent's or an ignored one."""
        way = [path for path in (tree, *parents(tree)) if is_within(path, holder) and path != holder]
        if any(self.coverage.is_unseen(path) or not self.state(path).known for path in way) or self._is_data(
            way
        ):
            return not self.coverage.is_excluded(tree, is_folder=True)
        return bool(self.coverage.ignored(filter(lambda path: self.state(path).absent, way), [holder]))

    def _is_data(self, way: list[str]) -> bool:
        return any(self.is_ignored(path) and not self.coverage.is_included(path, True) for path in way)

    def _differing_folders(self) -> list[str] | None:
        """The folders that differ from the stat cache, as the workers find them; None if they were not asked.

        A watcher needs our own walk, which sets its watches.
        """
        if not self._workers or (self._watcher and not self._watcher.trouble):
            return None
        digests = list(self._cache.digests().items())
        found = self._workers.differing([(self._project.locate(folder), known) for folder, known in digests])
        return None if found is None else [digests[index][0] for index in found]

    def _scan(
        self, visits: Iterable[Visit], everything: bool = False, is_glance: bool = False
    ) -> list[ObservedChange]:
        intake = Intake(self._project, self.coverage, ROOM_IN_A_HOOK, is_glance=is_glance)
        scanner = Scanner(self._project, self._cache, self.coverage, self.roots.ready, intake, self._watcher)
        # Our own writes are told from the user's by their contents, so those cannot wait.
        hurried = self.hurried and self._project.db.text_of(OWN_WRITES) is None
        return scanner.scan(visits, TIMEOUT if hurried else NO_HURRY, everything)

    def _adopt_unignored(self) -> None:
        """Cover folders that are no longer ignored. Whoever changed the rules did not create their files."""
        ignored = self._cache.ignored_folders()
        topmost = {folder for folder in ignored if split(folder)[0] not in ignored} - set(self.roots.ready)
        present = {folder for folder in topmost if os.path.isdir(self._project.locate(folder))}
        if freed := present - self.coverage.ignored(present, self.roots.ready):
            for folder in freed:
                self._cache.forget(folder)
            self.roots.adopt(freed)
