"""Storing the files that a scan had no time for, as long as their stamps are still the ones it saw."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress

from agent_undo.model import State
from agent_undo.scan.reader import NO_HURRY, Candidate, Reader, signature
from agent_undo.store.coverage import Coverage
from agent_undo.store.late_files import Late, LateFiles, stand_in
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import StatCache
from agent_undo.system import sqlite_files

CHANGED_AGAIN = "it changed again before it could be stored"
_AT_ONCE = 1000  # files: a kill costs no more than these, and noting them holds the lock only briefly


class Backlog:
    def __init__(self, project: Project, coverage: Coverage) -> None:
        self._project = project
        self._coverage = coverage

    def store_some(self) -> None:
        """Store the next files. It takes the project's lock, but not while it reads."""
        project = self._project
        with project.locked():
            batch = self._marked(LateFiles(project.db).unread(_AT_ONCE))
        states = self._read_all(batch)
        with project.locked(), project.db.transaction():
            self._note(states)

    def store_for(self, seconds: float) -> None:
        """Store files until none is left or the time is up. Hold the project's lock, in a transaction."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and (batch := LateFiles(self._project.db).unread(_AT_ONCE)):
            self._note(self._read_all(self._marked(batch), deadline))

    def store_one(self, path: str, late: State) -> None:
        """For a call that needs this file now. Hold the project's lock."""
        self._note(self._read_all(self._marked([(path, late)])))

    def _marked(self, batch: list[Late]) -> dict[Late, bool]:
        """Each file, and whether it is ignored."""
        cache = StatCache(self._project.db)
        return {late: bool((row := cache.get(late[0])) and row.ignored) for late in batch}

    def _read_all(self, batch: dict[Late, bool], deadline: float = NO_HURRY) -> dict[Late, State]:
        with self._project.objects.batch(len(batch)) as put:
            return {
                (path, late): read_if_unchanged(self._project, self._coverage, path, late, ignored, put)
                for (path, late), ignored in batch.items()
                if time.monotonic() < deadline
            }

    def _note(self, states: dict[Late, State]) -> None:
        cache = StatCache(self._project.db)
        for (path, late), real in states.items():
            LateFiles(self._project.db).resolve(path, late, real)
            row = cache.get(path)
            if row and row.state == late:
                cache.put(path, row._replace(state=real), row)


def read_if_unchanged(
    project: Project, coverage: Coverage, path: str, late: State, ignored: bool, put: Callable[[bytes], str]
) -> State:
    """The file's state. With other stamps, before or after the reading, it is someone else's work."""

    def find() -> os.stat_result | None:
        with suppress(OSError):
            found = sqlite_files.lstat(project.locate(path))
            return found if found and stand_in(signature(found)) == late else None
        return None

    if found := find():
        state = Reader(project, coverage).state(Candidate(path, found, None, ignored=ignored), put)
        if not state.absent and find():
            return state
    return State.unknown(CHANGED_AGAIN)
