"""Telling a running app's writes to ignored data from the agent's, so that they flood nothing.

A path that keeps changing while no command could have written it is an app's. During a command such a
change is then the agent's only if the command names the path, or if data went.
"""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum

from agent_undo.model import Change, State
from agent_undo.store.calls import Call
from agent_undo.store.coverage import Coverage
from agent_undo.store.format import HABITS
from agent_undo.store.notes import Habit
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import split
from agent_undo.system import sqlite_files
from agent_undo.system.naming import Named

STALE = "an app keeps writing this large file, so the stored copy may be some minutes older than the call"
_JOURNAL_EVERY = 300.0  # seconds
_MOST_HABITS = 500


class Verdict(Enum):
    AS_ANY_OTHER = "it is attributed like any other change"
    STALE = "the same, but what it changed may not be what is stored"
    OUTSIDE = "it is the app's, and is put on record"
    PASSED_OVER = "it is the app's, and leaves no record"


class Apps:
    """Judges the ignored changes of one scan."""

    def __init__(self, project: Project, coverage: Coverage, calls: Iterable[Call]) -> None:
        self._project = project
        self._coverage = coverage
        self._calls = [call for call in calls if not call.superseded]
        noted = project.db.load(HABITS) or {}
        self._habits = {path: habit for path, habit in noted.items() if habit.stale or not habit.has_lapsed}
        self._sighted: set[str] = set()
        self._now = time.time()

    def judge(self, change: Change) -> Verdict:
        comes_or_goes = change.before.absent or change.after.absent
        key = f"{split(change.path)[0]}/" if comes_or_goes else change.path
        own = self._habits.get(change.path)
        was_stale = bool(own and own.stale)
        if own:
            own.stale = False
        as_usual = Verdict.STALE if was_stale else Verdict.AS_ANY_OTHER
        able = [call for call in self._calls if call.info.may_write(change.path)]
        if any(self._names(call, change.path) for call in able):
            return as_usual
        is_suspect = any(call.info.effects.is_open and not call.is_waiting for call in able)
        habit = self._habits.get(key) if is_suspect else self._sight(key)
        if not (habit and habit.is_busy):
            return as_usual
        loses = self._loses(change, habit)
        if is_suspect and loses and not (habit.removes and self._may_be_routine(change, habit)):
            return as_usual
        is_first_loss = loses and not habit.removes
        habit.removes |= loses and not is_suspect
        is_old_file = change.after.absent and not self._may_be_routine(change, habit)
        # It may yet be the command's, and a small file's version costs little to keep.
        is_cheap = is_suspect and not change.before.absent and self._is_small(change)
        if is_first_loss or is_old_file or is_cheap or self._now - habit.journaled > _JOURNAL_EVERY:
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
            habit.sightings += 1
            habit.seen = self._now
        return habit

    def _names(self, call: Call, path: str) -> bool:
        info, location = call.info, self._project.locate(path)
        if info.tool != "Bash":
            return bool(info.path) or location in Named(info.command, info.cwd)
        return info.effects.names(location, below=self._project.locate(info.root))

    def _loses(self, change: Change, habit: Habit) -> bool:
        """Whether the file went, lost half of its bytes, or lost rows or tables."""
        if change.before.absent or change.after.absent:
            return change.after.absent
        if 2 * _size(change.after) < _size(change.before):
            return True
        objects = self._project.objects
        if not (change.rewrites_file and objects.head(change.before.blob).startswith(sqlite_files.MAGIC)):
            return False
        with (
            suppress(Damaged),
            objects.as_file(change.before.blob) as old,
            objects.as_file(change.after.blob) as new,
        ):
            was, now = sqlite_files.count_rows(old), sqlite_files.count_rows(new)
            # Of an app that deletes rows itself, only a table that goes or is mostly emptied tells.
            share = 0.5 if habit.removes else 1
            return any(now.get(table, -1) < count * share for table, count in was.items())
        return False

    def _may_be_routine(self, change: Change, habit: Habit) -> bool:
        """Whether an app that removes things may have done this: a rewrite, or clearing a file of its own."""
        if not change.after.absent:
            return not self._project.objects.head(change.before.blob).startswith(sqlite_files.MAGIC)
        modified = int(change.before.stamp.split()[-1]) / 1e9 if change.before.stamp else 0
        return modified > habit.since and not change.folders

    def _is_small(self, change: Change) -> bool:
        return _size(change.before) <= self._coverage.settings.max_ignored_kib * 1024


def _size(state: State) -> int:
    return int(state.stamp.split()[1]) if state.stamp else 0
