"""How much ignored data one scan takes in, and what it leaves to the background."""

from __future__ import annotations

import os
import stat
import time
from contextlib import suppress
from itertools import islice

from agent_undo.model import State
from agent_undo.scan.reader import Candidate
from agent_undo.store import format
from agent_undo.store.coverage import Coverage
from agent_undo.store.data_budget import OVER_BUDGET, DataBudget
from agent_undo.store.format import FolderSkip
from agent_undo.store.notes import Habit
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import Row, StatCache, split
from agent_undo.system import files

ROOM_IN_A_HOOK = 500  # new ignored paths
_QUICK = 16 << 20  # bytes of an app's file that are read again at every scan
_REFRESH = 300.0  # seconds between two readings of a larger one


class Intake:
    def __init__(
        self,
        project: Project,
        coverage: Coverage,
        room: float,
        overflow: FolderSkip = FolderSkip.WAITING,
        is_glance: bool = False,
    ) -> None:
        """It takes `room` new paths, and skips further folders as `overflow`.

        A glance, in the middle of a call, leaves what may still be growing to the next scan.
        """
        self._project = project
        self._coverage = coverage
        self._room = 0 if is_glance else room
        self._overflow = overflow
        self.is_glance = is_glance
        self._gone: dict[tuple[str, int], State] = {}
        self._has_gone = False
        self._budget = DataBudget(project, coverage)
        self._habits: dict[str, Habit] | None = None  # a first snapshot holds no lock, and needs none

    def note_gone(self, row: Row) -> None:
        """It may turn up elsewhere."""
        self._room += 1
        self._has_gone |= not row.is_folder
        if row.state.blob and not row.racy:
            self._gone[row.stamp, row.state.mode] = row.state

    def why_not(self, folder: Candidate) -> FolderSkip | None:
        """Why a new folder of data is not covered now. A call waits for one only if it may be a move."""
        if not (folder.in_data or self._has_gone):
            return FolderSkip.WAITING
        with suppress(OSError), os.scandir(self._project.locate(folder.path)) as entries:
            count = sum(1 for _ in islice(entries, int(self._room) + 1))
            if count > self._room or (self.is_glance and not self._room):
                return self._overflow
            self._room -= count
        return None

    def decide(self, cache: StatCache, candidates: list[Candidate]) -> list[Candidate]:
        """Settle what need not be read, or not now. Returns the candidates that this scan goes on with."""
        taken = []
        for candidate in sorted(candidates, key=lambda each: each.found.st_size):
            if self._goes_on(candidate):
                taken.append(candidate)
            else:
                cache.cover(split(candidate.path)[0], 0, always_scan=True)
        if self._habits:
            self._project.db.save(format.HABITS, self._habits)
        self._budget.save()
        return taken

    def _goes_on(self, candidate: Candidate) -> bool:
        path, found, coverage = candidate.path, candidate.found, self._coverage
        is_large = coverage.is_large(path, found.st_size, candidate.ignored)
        if not (is_large or candidate.ignored) or coverage.is_excluded(path):
            return True
        candidate.settled = self._gone.get((files.stamp(found), stat.S_IMODE(found.st_mode)))
        if candidate.settled or coverage.why_unread(path, found.st_size, candidate.ignored):
            return True
        is_bulk = is_large or (candidate.in_data and not coverage.is_included(path))
        if is_bulk and (candidate.quiet or self._is_one_too_many(candidate)):
            candidate.quiet = True
            candidate.settled = State.unknown(FolderSkip.WAITING.value)
        elif (is_large and self.is_glance) or self._can_stay_stale(candidate):
            return False
        elif is_bulk and not self._budget.takes(found.st_size, candidate.old):
            candidate.settled = State.unknown(OVER_BUDGET)
        return True

    def _is_one_too_many(self, candidate: Candidate) -> bool:
        """A new folder's files have been counted already."""
        if candidate.old or candidate.folders or self.is_glance:
            return False
        self._room -= 1
        return self._room < 0

    def _can_stay_stale(self, candidate: Candidate) -> bool:
        """Whether an app keeps writing the file, and it is too large to copy each time."""
        old = candidate.old
        if old and self._habits is None:
            self._habits = self._project.db.load(format.HABITS) or {}
        habit = (self._habits or {}).get(candidate.path)
        if not (old and habit and habit.is_busy):
            return False
        size = candidate.found.st_size
        is_fresh = time.time() - habit.stored < _REFRESH
        if size > _QUICK and old.state.known and is_fresh and 2 * size > old.size:
            habit.stale = True
            return True
        candidate.passing = True
        habit.stored = time.time() if size > _QUICK else 0
        return False
