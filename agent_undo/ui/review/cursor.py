"""The selection. It holds a reference, not a position, so no refresh can put another row under it."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain

from agent_undo.ui.review.outline import Outline, Row

_MARGIN = 2  # rows kept in sight beyond the selection


class Cursor:
    def __init__(self) -> None:
        self.outline = self.shown = Outline()
        self.key = ""
        self.top = 0
        self.folded: set[str] = set()

    @property
    def row(self) -> Row | None:
        return self.outline.get(self.key)

    @property
    def place(self) -> int | None:
        return self.shown.places.get(self.key)

    def load(self, outline: Outline) -> None:
        """Take a new outline.

        At the top of the list new rows come into view; further down, what is in view stays still.
        """
        before = self.place
        self.outline = outline
        self._apply_folds()
        if self.top and before is not None and self.place is not None:
            self.top = max(0, self.top + self.place - before)

    def window(self, height: int) -> list[Row]:
        if self.place is not None:
            margin = min(_MARGIN, (height - 1) // 2)
            self.top = max(min(self.top, self.place - margin), self.place + margin + 1 - height)
        self.top = max(0, min(self.top, len(self.shown.rows) - height))
        return self.shown.rows[self.top : self.top + height]

    def move(self, by: int) -> None:
        if rows := self.shown.rows:
            self.key = rows[0 if self.place is None else max(0, min(self.place + by, len(rows) - 1))].key

    def select(self, key: str) -> None:
        self.key = key
        if self.row and self.place is None:
            self.folded.difference_update(row.key for row in self._ancestors())
            self._apply_folds()

    def seek(self, wanted: Callable[[Row], bool], backwards: bool = False) -> bool:
        """Select the next such row, going round at the end."""
        rows = self.outline.rows
        here = self.outline.places.get(self.key, -1)
        order = (
            chain(range(here - 1, -1, -1), range(len(rows) - 1, max(here, 0) - 1, -1))
            if backwards
            else chain(range(here + 1, len(rows)), range(here + 1))
        )
        found = next((rows[place] for place in order if wanted(rows[place])), None)
        if found:
            self.select(found.key)
        return found is not None

    def fold(self) -> None:
        """Fold the selection; if it has nothing to fold, go up to its parent."""
        if not (row := self.row):
            return
        below = self.outline.rows[self.outline.places[row.key] + 1 :][:1]
        if below and below[0].depth > row.depth and row.key not in self.folded:
            self.folded.add(row.key)
            self._apply_folds()
        elif ancestors := self._ancestors():
            self.key = ancestors[0].key

    def unfold(self) -> None:
        self.folded.discard(self.key)
        self._apply_folds()

    def _ancestors(self) -> list[Row]:
        place = self.outline.places[self.key]
        line = [self.outline.rows[place]]
        for row in reversed(self.outline.rows[:place]):
            if row.depth < line[-1].depth:
                line.append(row)
        return line[1:]

    def _apply_folds(self) -> None:
        if not self.folded:
            self.shown = self.outline
            return
        rows: list[Row] = []
        for row in self.outline.rows:
            if not (rows and rows[-1].key in self.folded and row.depth > rows[-1].depth):
                rows.append(row)
        self.shown = Outline(rows)
