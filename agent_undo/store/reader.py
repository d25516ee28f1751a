"""Turns a path that may have changed into a stored state and, if it did change, a sighting."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass

from agent_undo.model import ABSENT, Change, Kind, State
from agent_undo.store.coverage import Coverage
from agent_undo.store.position import Position, Row, split
from agent_undo.store.project import Project
from agent_undo.system import files

NO_TIME = "there was no time to store it"
STAMPS_LAG = 0.05  # the kernel dates files by a clock that moves in ticks


@dataclass(frozen=True)
class Sighting:
    change: Change
    when: float  # by the file's ctime: its last change was no earlier


@dataclass
class Suspect:
    path: str
    found: os.stat_result
    old: Row | None
    quiet: bool = False  # it was there all along, and is only now covered
    folders: tuple[tuple[str, int], ...] = ()
    arrived: float = 0  # when a folder above it came; moving a folder leaves its files' ctimes alone
    ignored: bool = False


def signature(found: os.stat_result) -> str:
    return f"{found.st_ctime_ns} {found.st_mtime_ns} {found.st_size} {found.st_ino} {found.st_mode}"


def rounding(stamp: float) -> float:
    """What the disk may have cut off: some keep whole seconds, or only even ones."""
    return 0 if stamp % 1 else 2


def tick(stamp: float) -> float:
    """How far a file's stamp can lag the clock."""
    return STAMPS_LAG + rounding(stamp)


def is_settled(found: os.stat_result, now: float) -> bool:
    """A file written within one tick of the clock could be written again and keep its stamps."""
    return now - found.st_ctime > tick(found.st_ctime)


def is_current(row: Row | None, found: os.stat_result) -> bool:
    return row is not None and row.settled and row.signature == signature(found)


class Reader:
    def __init__(self, project: Project, position: Position, coverage: Coverage) -> None:
        self._project = project
        self._position = position
        self._coverage = coverage

    def read_all(self, suspects: list[Suspect], patience: float) -> list[Sighting]:
        """What cannot be stored in time is unknown for now, and is taken up by a later scan."""
        deadline = time.monotonic() + patience
        # Changed files before new ones, and recent work first: git has no copy of that.
        suspects.sort(key=lambda suspect: (suspect.old is None, -suspect.found.st_mtime_ns))
        with self._project.objects.batch(len(suspects)) as put:
            seen = [self.read(suspect, put, late=time.monotonic() > deadline) for suspect in suspects]
        return [sighting for sighting in seen if sighting]

    def read(self, suspect: Suspect, put: Callable[[bytes], str], late: bool = False) -> Sighting | None:
        path, found, old = suspect.path, suspect.found, suspect.old
        settled = is_settled(found, time.time()) and not late
        state = State.unknown(NO_TIME) if late else self._state(suspect, put)
        if state.absent:  # it went while we looked; the next scan sees that
            self._position.distrust(split(path)[0])
            return None
        self._position.put(path, Row(state, signature(found), settled, suspect.ignored), old)
        if not settled:
            self._position.distrust(split(path)[0], restless=late)
        before = old.state if old else ABSENT
        if before.known and state.known:
            same = before == state
        else:
            same = old is not None and old.signature == signature(found)
        if same or suspect.quiet:
            return None
        ignored = suspect.ignored or (old is not None and old.ignored)
        change = Change(0, path, before, state, ignored=ignored, folders=suspect.folders)
        return Sighting(change, max(found.st_ctime, suspect.arrived))

    def _state(self, suspect: Suspect, put: Callable[[bytes], str]) -> State:
        found = suspect.found
        if reason := self._coverage.why_unread(suspect.path, found.st_size, suspect.ignored):
            return State.unknown(reason)
        try:
            data = files.read(self._project.locate(suspect.path), found)
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        except OSError as error:
            return State.unknown(f"it could not be read ({files.explain(error)})")
        return state_of(found, put(data))


def state_of(found: os.stat_result, blob: str) -> State:
    if stat.S_ISLNK(found.st_mode):
        return State(Kind.LINK, blob)
    return State(Kind.FILE, blob, stat.S_IMODE(found.st_mode))
