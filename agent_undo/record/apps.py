"""Telling a running app's writes to ignored data from the agent's, so that they flood nothing.

A path that keeps changing within turns while no command could have written it is an app's. During a
command such a change is then the agent's only if the command names the path, or if data went.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable
from enum import Enum

from agent_undo.model import Change
from agent_undo.store.calls import Call
from agent_undo.store.coverage import Coverage
from agent_undo.store.format import HABITS
from agent_undo.store.notes import Habit
from agent_undo.store.objects import Damaged
from agent_undo.store.privacy import SecretNames
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import split
from agent_undo.system import files, sqlite_files
from agent_undo.system.naming import Named
from agent_undo.system.sqlite_files import MAGIC

STALE = "an app keeps writing this large file, so the stored copy may be some minutes older than the call"
_JOURNAL_EVERY = 300.0  # seconds
_FEW_ROWS = 2  # a table of settings or counters is rewritten whole
_MOST_HABITS = 500


class Verdict(Enum):
    AS_ANY_OTHER = "it is attributed like any other change"
    STALE = "the same, but what it changed may not be what is stored"
    OUTSIDE = "it is the app's, and is put on record"
    PASSED_OVER = "it is the app's, and leaves no record"


class Apps:
    """Judges the ignored changes of one scan."""

    def __init__(
        self,
        project: Project,
        coverage: Coverage,
        calls: Iterable[Call],
        changes: Iterable[Change],
        is_at_rest: bool,
    ) -> None:
        """`is_at_rest` says that no turn runs, which is when people save."""
        self._project = project
        self._coverage = coverage
        self._secret_names = SecretNames(coverage.settings)
        self._calls = [call for call in calls if not call.superseded]
        self._is_at_rest = is_at_rest
        self._removals = Counter(_key(change) for change in changes if change.after.absent)
        noted = project.db.load(HABITS) or {}
        self._habits = {path: habit for path, habit in noted.items() if habit.stale or not habit.has_lapsed}
        self._sighted: set[str] = set()
        self._now = time.time()

    def judge(self, change: Change) -> Verdict:
        own = self._habits.get(change.path)
        as_usual = Verdict.STALE if own and own.stale else Verdict.AS_ANY_OTHER
        if own:
            own.stale = False
        able = [call for call in self._calls if call.info.may_write(change.path)]
        if change.path in self._secret_names or any(self._names(call, change.path) for call in able):
            return as_usual
        is_suspect = any(call.info.effects.is_open and not call.is_waiting for call in able)
        habit = self._habits.get(_key(change)) if is_suspect else self._sight(_key(change))
        if not (habit and habit.is_busy):
            return as_usual
        is_unusual = self._takes_more_than_usual(change, habit, learns=not is_suspect)
        if is_suspect and is_unusual:
            return as_usual
        # It may yet be the command's. Then `recover` should have it, if that costs little.
        is_small = files.size_in(change.before.stamp) <= self._coverage.settings.max_ignored_kib * 1024
        is_doubtful = is_suspect and not change.before.absent and (is_small or change.after.absent)
        if is_unusual or is_doubtful or self._now - habit.journaled > _JOURNAL_EVERY:
            habit.journaled = self._now
            return Verdict.OUTSIDE
        return Verdict.PASSED_OVER

    def save(self) -> None:
        latest = sorted(self._habits.items(), key=lambda item: -item[1].seen)[:_MOST_HABITS]
        self._project.db.save(HABITS, dict(latest))

    def _sight(self, key: str) -> Habit:
        habit = self._habits.setdefault(key, Habit(self._now, self._now))
        if key not in self._sighted:
            self._sighted.add(key)
            habit.sightings += not self._is_at_rest
            habit.seen = self._now
        return habit

    def _names(self, call: Call, path: str) -> bool:
        info, location = call.info, self._project.locate(path)
        if info.tool != "Bash":
            return bool(info.path) or location in Named(info.command, info.cwd)
        return info.effects.names(location, below=self._project.locate(info.root))

    def _takes_more_than_usual(self, change: Change, habit: Habit, learns: bool) -> bool:
        """Whether files, half of the bytes or rows went, beyond what the app is known to take."""
        if change.before.absent:
            return False
        if change.rewrites_file and self._project.objects.head(change.before.blob).startswith(MAGIC):
            return self._takes_other_rows(change, habit, learns)
        if change.after.absent:
            taken = self._removals[_key(change)]
            is_the_apps = files.modified_in(change.before.stamp) > habit.since and not change.folders
        else:
            taken = int(2 * files.size_in(change.after.stamp) < files.size_in(change.before.stamp))
            is_the_apps = True
        is_unusual = taken > habit.removes or not is_the_apps
        if learns:
            habit.removes = max(habit.removes, taken)
        return is_unusual

    def _takes_other_rows(self, change: Change, habit: Habit, learns: bool) -> bool:
        objects = self._project.objects
        try:
            with objects.as_file(change.before.blob) as old, objects.as_file(change.after.blob) as new:
                tables = {
                    name: counts for name, counts in sqlite_files.rows_gone(old, new).items() if counts[1]
                }
        except Damaged:
            return True
        is_unusual = any(
            name not in habit.tables or gone > max(had / 2, _FEW_ROWS) for name, (had, gone) in tables.items()
        )
        if learns:
            habit.tables = tuple(sorted({*habit.tables, *tables}))
        return is_unusual


def _key(change: Change) -> str:
    """A habit is a file's, or its folder's if files come and go."""
    return f"{split(change.path)[0]}/" if change.before.absent or change.after.absent else change.path
