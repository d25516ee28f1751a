"""Storing the files that a scan had no time for, as long as their stamps are still the ones it saw."""

from __future__ import annotations

from collections.abc import Callable

from agent_undo.model import State
from agent_undo.scan.reader import Candidate, Reader, signature
from agent_undo.store.coverage import Coverage
from agent_undo.store.late_files import Late, LateFiles, stand_in
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import StatCache
from agent_undo.system import files

CHANGED_AGAIN = "it changed again before it could be stored"
AT_ONCE = 2000  # files: a kill costs no more than these, and noting them holds the lock only briefly


class Backlog:
    def __init__(self, project: Project, coverage: Coverage) -> None:
        self._project = project
        self._coverage = coverage

    def store(self, batch: list[Late]) -> None:
        """Read these files, which needs no lock, and then note their states."""
        project = self._project
        with project.objects.batch(len(batch)) as put:
            states = [self._read(path, late, put) for path, late in batch]
        with project.locked(), project.db.transaction():
            for (path, late), real in zip(batch, states):
                self._note(path, late, real)

    def store_one(self, path: str, late: State) -> None:
        """For a call that needs this file now. Hold the project's lock."""
        self._note(path, late, self._read(path, late, self._project.objects.put))

    def _read(self, path: str, late: State, put: Callable[[bytes], str]) -> State:
        """The file's state. With other stamps, before or after the reading, it is someone else's work."""
        location = self._project.locate(path)
        try:
            found = files.lstat(location)
            if found and stand_in(signature(found)) == late:
                state = Reader(self._project, self._coverage).state(Candidate(path, found, None), put)
                still = files.lstat(location)
                if still and signature(still) == signature(found) and not state.absent:
                    return state
        except PermissionError as error:
            if error.filename != location:
                raise  # the store's trouble, which may pass
        return State.unknown(CHANGED_AGAIN)

    def _note(self, path: str, late: State, real: State) -> None:
        cache = StatCache(self._project.db)
        LateFiles(self._project.db).resolve(path, late, real)
        row = cache.get(path)
        if row and row.state == late:
            cache.put(path, row._replace(state=real), row)
