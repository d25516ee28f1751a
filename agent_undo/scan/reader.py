"""Reads a path that may have changed, stores it, and says whether it did change."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from agent_undo.model import ABSENT, Change, Kind, State
from agent_undo.store import rebuildable
from agent_undo.store.capture import capture
from agent_undo.store.coverage import Coverage
from agent_undo.store.late_files import LateFiles, stand_in
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import Row, StatCache, split
from agent_undo.system import files, sqlite_files
from agent_undo.system.dataless import DATALESS, is_dataless

NO_HURRY = float("inf")  # as a time limit
STAMPS_LAG = 0.05  # the kernel dates files by a clock that moves in ticks
_EVICTED = " dataless"
BUILT = "it is a built program"
_SLOW = 32 << 20  # bytes that a call does not wait for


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
    in_data: bool = False  # it lies in an ignored folder
    settled: State | None = None  # its state, where that is decided without reading it
    passing: bool = False  # an app keeps rewriting it, so its copy is not kept for long


def signature(found: os.stat_result) -> str:
    stamps = f"{found.st_ctime_ns} {found.st_mtime_ns} {found.st_size} {found.st_ino} {found.st_mode}"
    return stamps + _EVICTED if is_dataless(found) else stamps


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
    def __init__(self, project: Project, coverage: Coverage) -> None:
        self._project = project
        self._coverage = coverage

    def read_all(self, cache: StatCache, candidates: list[Candidate], timeout: float) -> list[ObservedChange]:
        """Read the candidates. What cannot be stored in time gets a stand-in, and is left to the backlog."""
        deadline = time.monotonic() + timeout
        # Changed files before new ones, and recent work first: git has no copy of that.
        candidates.sort(key=lambda candidate: (candidate.old is None, -candidate.found.st_mtime_ns))
        with self._project.objects.batch(len(candidates), quickly=timeout < NO_HURRY) as put:
            seen = [self.read(cache, each, put, deadline) for each in candidates]
        return [observed for observed in seen if observed]

    def read(
        self, cache: StatCache, candidate: Candidate, put: Callable[[bytes], str], deadline: float = NO_HURRY
    ) -> ObservedChange | None:
        path = candidate.path
        found = candidate.found
        old = candidate.old
        racy = is_racy(found, time.time())
        # Only stamps that the next write is sure to change can vouch for a later reading.
        is_late = time.monotonic() > deadline and not racy
        is_slow = deadline < NO_HURRY and found.st_size > _SLOW and self._is_large(candidate)
        can_wait = not (candidate.settled or candidate.passing)
        if (is_late or is_slow) and can_wait and not self._why_unread(candidate):
            racy = False
            state = stand_in(signature(found))
            LateFiles(self._project.db).add(path, state)
        else:
            state = self.state(candidate, put)
        if state.absent:  # it went while we looked; the next scan sees that
            cache.distrust(split(path)[0])
            return None
        cache.put(path, Row(state, signature(found), racy, candidate.ignored), old)
        if racy:
            cache.distrust(split(path)[0])
        before = old.state if old else ABSENT
        if before.known and state.known:
            same = before == state
        else:
            same = old is not None and (old.signature == signature(found) or _is_only_synced(old, found))
        if same or candidate.quiet:
            return None
        ignored = candidate.ignored or (old is not None and old.ignored)
        before = replace(before, stamp=old.stamp) if old else before
        after = replace(state, stamp=files.stamp(found))
        change = Change(0, path, before, after, ignored=ignored, folders=candidate.folders)
        return ObservedChange(change, max(found.st_ctime, candidate.arrived))

    def state(self, candidate: Candidate, put: Callable[[bytes], str]) -> State:
        """Store the file if it may be read, and say what it holds."""
        found = candidate.found
        old = candidate.old
        if old and old.state.known and is_dataless(found) and _is_only_synced(old, found):
            return old.state
        if candidate.settled:
            return candidate.settled
        if reason := self._why_unread(candidate):
            return State.unknown(reason)
        try:
            return state_of(found, self._store(candidate, put))
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        except OSError as error:
            return State.unknown(f"it could not be read ({files.explain(error)})")

    def _store(self, candidate: Candidate, put: Callable[[bytes], str]) -> str:
        objects = self._project.objects
        location = self._project.locate(candidate.path)
        is_link = stat.S_ISLNK(candidate.found.st_mode)
        if not is_link and (candidate.passing or self._is_large(candidate)):
            return capture(objects, location, objects.passing if candidate.passing else objects.large)
        data = files.read(location, candidate.found)
        return capture(objects, location, None) if data.startswith(sqlite_files.MAGIC) else put(data)

    def _is_large(self, candidate: Candidate) -> bool:
        return self._coverage.is_large(candidate.path, candidate.found.st_size, candidate.ignored)

    def _why_unread(self, candidate: Candidate) -> str:
        path, found = candidate.path, candidate.found
        if reason := self._coverage.why_unread(path, found.st_size, candidate.ignored):
            return reason
        if self._is_large(candidate) and rebuildable.is_program(self._project.locate(path), found.st_mode):
            return BUILT
        return DATALESS if is_dataless(found) else ""


def _is_only_synced(old: Row, found: os.stat_result) -> bool:
    """Whether the file was evicted or downloaded, and nothing else. That keeps its mtime, size and mode."""
    if not (is_dataless(found) or old.signature.endswith(_EVICTED)):
        return False
    return _lasting(old.signature) == _lasting(signature(found))


def _lasting(stamps: str) -> list[str]:
    """A signature's mtime, size and mode."""
    fields = stamps.split()
    return fields[1:3] + fields[4:5]


def state_of(found: os.stat_result, blob: str) -> State:
    if stat.S_ISLNK(found.st_mode):
        return State(Kind.LINK, blob)
    return State(Kind.FILE, blob, stat.S_IMODE(found.st_mode))
