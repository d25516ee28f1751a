"""The files' present states, found without storing or journaling anything."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable

from agent_undo.model import ABSENT, State
from agent_undo.scan.reader import is_current, is_racy, signature
from agent_undo.store.coverage import Coverage
from agent_undo.store.late_files import is_stand_in
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import Row, StatCache
from agent_undo.system import files
from agent_undo.system.spelling import Spelling
from agent_undo.undo import disk


class CurrentFiles:
    """Remembers what it found, so that asking again reads no file."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[str, State]] = {}

    def states(self, project: Project, coverage: Coverage, paths: Iterable[str]) -> dict[str, State]:
        began = time.time()
        spelling = Spelling()
        states: dict[str, State] = {}
        unseen: dict[str, os.stat_result] = {}
        for path in paths:
            try:
                found = files.lstat(project.locate(path))
            except (OSError, ValueError) as error:
                states[path] = State.unknown(str(error))
                continue
            seen = self._seen.get(path)
            if found is None or disk.spelled(project, path, spelling) != path:
                states[path] = ABSENT
            elif seen and seen[0] == signature(found):
                states[path] = seen[1]
            else:
                unseen[path] = found
        rows = _cached(project, unseen) if unseen else {}
        for path, found in unseen.items():
            states[path] = _state(project, coverage, path, found, rows[path])
            if not is_racy(found, began):
                self._seen[path] = signature(found), states[path]
        return states


def _cached(project: Project, paths: Iterable[str]) -> dict[str, Row | None]:
    with project.locked():
        cache = StatCache(project.db)
        return {path: cache.get(path) for path in paths}


def _state(project: Project, coverage: Coverage, path: str, found: os.stat_result, row: Row | None) -> State:
    if row and is_current(row, found) and not is_stand_in(row.state):
        return row.state
    if reason := coverage.why_unread(path, found.st_size, ignored=bool(row and row.ignored)):
        return State.unknown(reason)
    state, _ = disk.state_at(project, path)
    return State.unknown("a link leads to it") if state.absent else state
