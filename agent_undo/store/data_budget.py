"""Holding a project's ignored data under `max_data_mib`, without adding it up at every scan."""

from __future__ import annotations

from agent_undo.store.coverage import Coverage
from agent_undo.store.format import DATA_SIZE
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import Row, StatCache

OVER_BUDGET = "the ignored data is over max_data_mib"


class DataBudget:
    """Use it under the project's lock."""

    def __init__(self, project: Project, coverage: Coverage) -> None:
        self._project = project
        self._limit = coverage.settings.data_limit
        self._held: float | None = None  # never less than the truth, since nothing is counted off
        self._is_exact = False
        self._added = 0

    def takes(self, size: int, old: Row | None = None) -> bool:
        """Whether a file of this size fits in the place of `old`. If so it is counted."""
        growth = size - (old.size if old and old.state.blob else 0)
        if growth <= 0:
            return True
        if self._held is None:
            self._held = self._project.db.load(DATA_SIZE)
        if self._held is None or (self._held + self._added + growth > self._limit and not self._is_exact):
            _, self._held = StatCache(self._project.db).ignored_totals()
            self._is_exact = True
        if self._held + self._added + growth > self._limit:
            return False
        self._added += growth
        return True

    def save(self) -> None:
        if self._held is not None:
            self._project.db.save(DATA_SIZE, self._held + self._added)
