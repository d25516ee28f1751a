"""Reads a path that may have changed, stores it, and says whether it did change."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass

from agent_undo.model import ABSENT, Change, Kind, State
from agent_undo.store.coverage import Coverage
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import Row, StatCache, split
from agent_undo.system import files

NO_TIME = "there was no time to store it"
STAMPS_LAG = 0.05  # the kernel dates files by a clock that moves in ticks


@dataclass(frozen=True)
class ObservedChange:
    change: Change
    when: float  # by the file's ctime: its last change was no earlier


@dataclass
class Candidate:
    """A path whose stamps differ from the stat cache."""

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


def is_racy(found: os.stat_result, now: float) -> bool:
    """Whether the file was written within a tick of now, so that another write could keep its stamps."""
    return now - found.st_ctime <= tick(found.st_ctime)


def is_current(row: Row | None, found: os.stat_result) -> bool:
    return row is not None and not row.racy and row.signature == signature(found)


class Reader:
    def __init__(self, project: Project, cache: StatCache, coverage: Coverage) -> None:
        self._project = project
        self._cache = cache
        self._coverage = coverage

    def read_all(self, candidates: list[Candidate], timeout: float) -> list[ObservedChange]:
        """Read the candidates.

        What cannot be stored in time is unknown for now, and a later scan takes it up.
        """
        deadline = time.monotonic() + timeout
        # Changed files before new ones, and recent work first: git has no copy of that.
        candidates.sort(key=lambda candidate: (candidate.old is None, -candidate.found.st_mtime_ns))
        with self._project.objects.batch(len(candidates)) as put:
            seen = [self.read(candidate, put, late=time.monotonic() > deadline) for candidate in candidates]
        return [observed for observed in seen if observed]

    def read(
        self, candidate: Candidate, put: Callable[[bytes], str], late: bool = False
    ) -> ObservedChange | None:
        path = candidate.path
        found = candidate.found
        old = candidate.old
        racy = late or is_racy(found, time.time())
        state = State.unknown(NO_TIME) if late else self._state(candidate, put)
        if state.absent:  # it went while we looked; the next scan sees that
            self._cache.distrust(split(path)[0])
            return None
        self._cache.put(path, Row(state, signature(found), racy, candidate.ignored), old)
        if racy:
            self._cache.distrust(split(path)[0], always_scan=late)
        before = old.state if old else ABSENT
        if before.known and state.known:
            same = before == state
        else:
            same = old is not None and old.signature == signature(found)
        if same or candidate.quiet:
            return None
        ignored = candidate.ignored or (old is not None and old.ignored)
        change = Change(0, path, before, state, ignored=ignored, folders=candidate.folders)
        return ObservedChange(change, max(found.st_ctime, candidate.arrived))

    def _state(self, candidate: Candidate, put: Callable[[bytes], str]) -> State:
        found = candidate.found
        if reason := self._coverage.why_unread(candidate.path, found.st_size, candidate.ignored):
            return State.unknown(reason)
        try:
            data = files.read(self._project.locate(candidate.path), found)
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        except OSError as error:
            return State.unknown(f"it could not be read ({files.explain(error)})")
        return state_of(found, put(data))


def state_of(found: os.stat_result, blob: str) -> State:
    if stat.S_ISLNK(found.st_mode):
        return State(Kind.LINK, blob)
    return State(Kind.FILE, blob, stat.S_IMODE(found.st_mode))
