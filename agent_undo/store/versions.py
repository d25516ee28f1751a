"""Every version that a path is known to have had, in any session, in our own writes and in the snapshot."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from agent_undo.model import Kind, State
from agent_undo.store.format import FolderSkip
from agent_undo.store.history import Steps
from agent_undo.store.project import Project
from agent_undo.store.search import ChangeSearch
from agent_undo.store.stat_cache import Row, StatCache, join


class Version(NamedTuple):
    blob: str
    since: float  # when it was first seen; 0 if it was there from the start
    ignored: bool
    is_link: bool


class Versions:
    def __init__(
        self, project: Project, steps: Steps, search: ChangeSearch, may_be_secret: Callable[[str], bool]
    ) -> None:
        """Of the snapshot, it takes in the folders that hold an ignored file or may hold a secret."""
        self._project = project
        self._steps = steps
        self._search = search
        self._versions: dict[str, list[Version]] = {}
        self.rows: dict[str, Row] = {}
        with project.locked():
            cache = StatCache(project.db)
            self.ignored_folders = set(cache.skipped_folders(FolderSkip.IGNORED))
            for folder, names, holds_ignored in cache.listings():
                if holds_ignored or may_be_secret(f"{folder}/{names}"):
                    self.rows.update((join(folder, name), row) for name, row in cache.within(folder).items())
        self.paths = {*self.rows, *search.paths(), *steps.moves_on}

    def of(self, path: str) -> list[Version]:
        """The oldest first."""
        if path not in self._versions:
            found: dict[str, Version] = {}
            for state, since, ignored in self._sightings(path):
                if state.blob:
                    first = found.get(state.blob, Version(state.blob, since, False, state.kind is Kind.LINK))
                    found[state.blob] = first._replace(ignored=first.ignored or ignored)
            self._versions[path] = list(found.values())
        return self._versions[path]

    def holders(self, blob: str) -> set[str]:
        """The paths at which a recorded change has these contents."""
        changes = self._search.with_word(blob)
        return {change.path for change in changes if blob in (change.before.blob, change.after.blob)}

    def _sightings(self, path: str) -> list[tuple[State, float, bool]]:
        ours = [(step.id, move.change) for move, step in self._steps.moves_on.get(path, ())]
        sightings: list[tuple[State, float, bool]] = []
        for moment, change in sorted([*self._search.at(path), *ours], key=lambda each: each[1].id):
            # A rename's mark does not say which of its two names was the ignored one.
            ignored = change.ignored and not change.source
            for side in change.by_path():
                if side.path == path:
                    sightings.append((side.before, moment if sightings else 0, ignored))
                    sightings.append((side.after, moment, ignored))
        if row := self.rows.get(path) or (None if sightings else self._row(path)):
            sightings.append((row.state, math.inf if sightings else 0, row.ignored))
        return sightings

    def _row(self, path: str) -> Row | None:
        with self._project.locked():
            return StatCache(self._project.db).get(path)
