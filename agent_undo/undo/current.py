"""The files' present states, found without storing or journaling anything."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable

from agent_undo.model import ABSENT, GitItem, State, git_item
from agent_undo.scan.git_states import States
from agent_undo.scan.reader import is_current, is_racy, signature
from agent_undo.scan.repositories import Repositories
from agent_undo.store.coverage import Coverage
from agent_undo.store.late_files import is_stand_in
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import Row, StatCache
from agent_undo.system import sqlite_files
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
        by_tree: dict[str, States] = {}
        for path in paths:
            if item := git_item(path):
                states[path] = _of_git(project, coverage, item, by_tree)
                continue
            try:
                found = sqlite_files.lstat(project.locate(path))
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


def _of_git(project: Project, coverage: Coverage, item: GitItem, by_tree: dict[str, States]) -> State:
    """As of the last look. A repository changes too often to be known by its contents."""
    if item.tree not in by_tree:
        with project.locked():
            by_tree[item.tree] = Repositories(project, coverage.settings).states(item.tree)
    states = by_tree[item.tree]
    if item.is_whole and not os.path.lexists(project.locate(item.path)):
        return ABSENT
    if item.is_whole or len(states) < 2:
        return State.unknown("it was not looked at")
    return states.get(item.path, ABSENT)


def _cached(project: Project, paths: Iterable[str]) -> dict[str, Row | None]:
    with project.locked():
        cache = StatCache(project.db)
        return {path: cache.get(path) for path in paths}


def _state(project: Project, coverage: Coverage, path: str, found: os.stat_result, row: Row | None) -> State:
    ignored = bool(row and row.ignored)
    if row and is_current(row, found) and not is_stand_in(row.state):
        return row.state
    if reason := coverage.why_unread(path, found.st_size, ignored) or coverage.why_large(
        path, found.st_size, False
    ):
        return State.unknown(reason)
    state, _ = disk.state_at(project, path)
    return State.unknown("a link leads to it") if state.absent else state
