"""Storing the files that a scan had no time for, as long as their stamps are still the ones it saw."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

from agent_undo.model import State
from agent_undo.scan.reader import Candidate, Reader, signature
from agent_undo.store.coverage import Coverage
from agent_undo.store.late_files import Late, LateFiles, stand_in
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import StatCache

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
            batch = LateFiles(project.db).unread(_AT_ONCE)
        states = self._read_all(batch)
        with project.locked(), project.db.transaction():
            self._note(states)

    def store_for(self, seconds: float) -> None:
        """Store files until none is left or the time is up. Hold the project's lock, in a transaction."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and (batch := LateFiles(self._project.db).unread(_AT_ONCE)):
            self._note(self._read_all(batch))

    def store_one(self, path: str, late: State) -> None:
        """For a call that needs this file now. Hold the project's lock."""
        self._note(self._read_all([(path, late)]))

    def _read_all(self, batch: list[Late]) -> dict[Late, State]:
        with self._project.objects.batch(len(batch)) as put:
            return {(path, late): self._read(path, late, put) for path, late in batch}

    def _read(self, path: str, late: State, put: Callable[[bytes], str]) -> State:
        """The file's state. With other stamps, before or after the reading, it is someone else's work."""
        if found := self._find_unchanged(path, late):
            state = Reader(self._project, self._coverage).state(Candidate(path, found, None), put)
            if not state.absent and self._find_unchanged(path, late):
                return state
        return State.unknown(CHANGED_AGAIN)

    def _find_unchanged(self, path: str, late: State) -> os.stat_result | None:
        try:
            found = os.lstat(self._project.locate(path))
        except OSError:
            return None
        return found if stand_in(signature(found)) == late else None

    def _note(self, states: dict[Late, State]) -> None:
        cache = StatCache(self._project.db)
        for (path, late), real in states.items():
            LateFiles(self._project.db).resolve(path, late, real)
            row = cache.get(path)
            if row and row.state == late:
                cache.put(path, row._replace(state=real), row)
