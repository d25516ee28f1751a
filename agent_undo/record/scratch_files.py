"""Telling the agent's own temporary files from what the user keeps in a temporary folder."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from agent_undo.model import is_within
from agent_undo.store.calls import Call
from agent_undo.store.database import Database
from agent_undo.store.format import CALL_TIMES, CHANGED_BEYOND

_MOST_CALLS = 100
_MOST_CHANGED = 1000
_LONGEST_CALL = 15.0  # people keep working beside a longer one
_KERNEL_TICK = 0.01


def note_times(database: Database, call: Call, ended: float) -> None:
    """Remember when a call ran."""
    began = max(call.info.opened, call.started)
    if began < ended < began + _LONGEST_CALL and not call.is_waiting:
        earlier = database.load(CALL_TIMES) or ()
        database.save(CALL_TIMES, (*earlier, (began, ended))[-_MOST_CALLS:])


def note_changed(database: Database, paths: Sequence[str]) -> None:
    """Remember files of the user's that a call changed, so that its time does not make them the agent's."""
    if paths:
        database.save(CHANGED_BEYOND, (*(database.load(CHANGED_BEYOND) or ()), *paths)[-_MOST_CHANGED:])


class ScratchFiles:
    def __init__(self, database: Database) -> None:
        self._database = database

    def holds(self, path: str, modified: float) -> bool:
        """Whether it lies in a temporary folder beyond the project, and was written during a recent call."""
        if not path.startswith(self._folders):
            return False
        return any(began < modified < ended - _KERNEL_TICK for began, ended in self._times)

    def is_throwaway(self, path: str, modified: float) -> bool:
        """The same, unless it is known to be the user's: in their home folder, or changed on record."""
        if not self.holds(path, modified):
            return False
        return path not in self._changed and not is_within(path, str(Path.home().resolve()))

    @cached_property
    def _changed(self) -> set[str]:
        return set(self._database.load(CHANGED_BEYOND) or ())

    @cached_property
    def _folders(self) -> tuple[str, ...]:
        folders = ("/tmp", "/var/tmp", os.environ.get("TMPDIR") or "/tmp")
        return tuple(os.path.realpath(folder) + "/" for folder in folders)

    @cached_property
    def _times(self) -> tuple[tuple[float, float], ...]:
        return self._database.load(CALL_TIMES) or ()
