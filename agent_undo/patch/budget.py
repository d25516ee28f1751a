"""A limit on the work of one undo. Work is counted, not timed, so every machine gives the same answer."""

from __future__ import annotations

STEPS = 1_500_000  # a step is about one turn of a Python loop
STEPS_PER_VERSION = 30_000  # so that a long history of an ordinary file never runs out
TABLE_CELLS = 300_000_000  # at a bit each, 40 MB


class TooLargeError(Exception):
    """Being certain would take too much time or memory."""


class Budget:
    def __init__(self) -> None:
        self._left = STEPS

    def add_version(self) -> None:
        self._left += STEPS_PER_VERSION

    def spend(self, steps: int) -> None:
        if steps > self._left:
            raise TooLargeError
        self._left -= steps

    def spend_on_table(self, rows: int, columns: int) -> None:
        if rows * columns > TABLE_CELLS:
            raise TooLargeError
        self.spend(3 * (rows + columns) + rows * columns // 800)
