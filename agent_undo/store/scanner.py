"""One pass over folders: `lstat` decides what changed, and git is asked only what is ignored."""

from __future__ import annotations

import heapq
import os
import stat
import time
import zlib
from collections.abc import Collection, Iterable
from typing import NamedTuple

from agent_undo.model import ABSENT, Change, Kind, State
from agent_undo.store.coverage import Coverage
from agent_undo.store.position import Position, Row, join
from agent_undo.store.project import Project
from agent_undo.store.reader import Reader, Sighting, Suspect, is_current
from agent_undo.system import files
from agent_undo.system.settings import MIB
from agent_undo.system.watcher import Watcher

_RECORDED_KINDS = (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR)
_FOLDER = "folder"
Folders = tuple[tuple[str, int], ...]


class TooLarge(Exception):
    """More to store than the settings allow. The message is the reason."""


class Visit(NamedTuple):
    folder: str
    deep: bool = False
    new: bool = False  # it is not covered yet
    quiet: bool = False  # and what it holds was there all along
    folders: Folders = ()
    arrived: float = 0


class Scanner:
    def __init__(
        self,
        project: Project,
        position: Position,
        coverage: Coverage,
        roots: Collection[str],
        watcher: Watcher | None = None,
    ) -> None:
        self._project, self._position, self._coverage = project, position, coverage
        self._roots, self._watcher = roots, watcher
        self._queue: list[Visit] = []
        self._visited: dict[str, bool] = {}
        self._digests: dict[str, int] | None = None
        self._new_folders: list[Suspect] = []
        self._suspects: list[Suspect] = []
        self._sightings: list[Sighting] = []

    def scan(self, visits: Iterable[Visit], patience: float, everything: bool = False) -> list[Sighting]:
        if everything:
            self._digests = self._position.digests()  # one query in place of thousands
        self._queue = sorted(visits)
        self._walk()
        if not everything and any(s.old is None and s.found.st_nlink > 1 for s in self._suspects):
            # A new hard link: its other names may have changed with no event of their own.
            self._queue = sorted(Visit(root, deep=True) for root in self._roots)
            self._walk()
        self._classify(self._suspects)
        self._check_size()
        reader = Reader(self._project, self._position, self._coverage)
        return self._sightings + reader.read_all(self._suspects, patience)

    def adopt(self, folders: Iterable[str], patience: float) -> None:
        """Cover skipped folders, with no sightings."""
        for folder in folders:
            self._admit(Suspect(folder, os.lstat(self._project.locate(folder)), None, quiet=True))
        self.scan(self._queue, patience, everything=True)

    def _walk(self) -> None:
        while self._queue:
            # In path order, so that a folder that went is dropped before anything below it is visited.
            while self._queue:
                self._visit(heapq.heappop(self._queue))
            arrivals, self._new_folders = self._new_folders, []
            self._classify(arrivals)
            for arrival in arrivals:
                self._admit(arrival)

    def _visit(self, visit: Visit) -> None:
        folder = visit.folder
        compared = folder in self._visited
        if compared and (self._visited[folder] or not visit.deep):
            return
        stored = self._position.digest(folder) if self._digests is None else self._digests.get(folder)
        if stored is None and not visit.new:
            return
        self._visited[folder] = visit.deep
        listing = self._list(folder)
        if listing is None:
            self._position.cover(folder, 0, restless=True)
            return
        digest = _digest(listing)
        if digest != stored and not compared:
            linked = any(each.st_nlink > 1 and not stat.S_ISDIR(each.st_mode) for each in listing.values())
            # Nothing watches a root's parent, so look in on an empty one: it may be gone, and come back.
            self._position.cover(folder, digest, restless=linked or (not listing and folder in self._roots))
            self._compare(visit, listing)
        if visit.deep:
            for name, found in listing.items():
                if found.st_mode & 0o170000 == stat.S_IFDIR:
                    heapq.heappush(self._queue, Visit(join(folder, name), deep=True))

    def _list(self, folder: str) -> dict[str, os.stat_result] | None:
        """None if the folder cannot be read, which says nothing about what it holds."""
        location = self._project.locate(folder)
        if self._watcher:
            self._watcher.watch(location, folder)
        try:
            descriptor = os.open(location, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError as error:
            return {} if isinstance(error, FileNotFoundError) and folder in self._roots else None
        try:
            listing = {}
            for name in os.listdir(descriptor):
                if name not in files.VERSION_CONTROL:
                    try:  # noqa: SIM105 (this loop is most of a full scan's time)
                        listing[name] = os.lstat(name, dir_fd=descriptor)
                    except FileNotFoundError:
                        pass
            return listing
        except OSError:
            return None
        finally:
            os.close(descriptor)

    def _compare(self, visit: Visit, listing: dict[str, os.stat_result]) -> None:
        rows = self._position.within(visit.folder)
        for name, found in listing.items():
            path = join(visit.folder, name)
            if stat.S_IFMT(found.st_mode) not in _RECORDED_KINDS or name.startswith(files.TEMP_PREFIX):
                continue
            old, is_folder = rows.pop(name, None), stat.S_ISDIR(found.st_mode)
            if is_folder and (self._coverage.is_unseen(path) or (path in self._roots and not old)):
                continue
            if old and _is_folder(old) != is_folder:
                self._gone(path, old, found.st_ctime)
                if is_folder and self._list(path) == {}:
                    self._see(path, ABSENT, _folder_state(found), found.st_ctime)
                old = None
            suspect = Suspect(path, found, old, visit.quiet, visit.folders, visit.arrived)
            if not is_folder:
                if not is_current(old, found):
                    self._suspects.append(suspect)
            elif old is None:
                self._new_folders.append(suspect)
            elif old.state.known and old.state != (state := _folder_state(found)):
                self._position.put(path, old._replace(state=state))
                self._see(path, old.state, state, found.st_ctime)
        if len(self._suspects) > self._coverage.settings.max_project_files:
            raise TooLarge(f"there are over {self._coverage.settings.max_project_files:,.0f} files")
        if rows:
            found_folder = files.lstat(self._project.locate(visit.folder))
            when = found_folder.st_ctime if found_folder else time.time()
            for name, old in rows.items():
                if visit.new:  # left by an Edit, from before this folder was covered
                    self._position.drop(join(visit.folder, name))
                else:
                    self._gone(join(visit.folder, name), old, when)

    def _admit(self, arrival: Suspect) -> None:
        path, state = arrival.path, _folder_state(arrival.found)
        reason = self._coverage.why_skipped(path, arrival.ignored)
        self._position.put(path, _folder_row(State.unknown(reason) if reason else state, arrival.ignored))
        if not reason:
            folders = (*arrival.folders, (path, state.mode))
            arrived = arrival.arrived or arrival.found.st_ctime
            self._visited.pop(path, None)
            heapq.heappush(self._queue, Visit(path, True, True, arrival.quiet, folders, arrived))

    def _gone(self, path: str, old: Row, when: float, folders: Folders = ()) -> None:
        self._position.drop(path)
        inside = self._position.within(path) if old.state.kind is Kind.FOLDER else {}
        if old.state.kind is Kind.FOLDER:
            self._position.uncover(path)
            if self._digests:
                self._digests.pop(path, None)
        for name, row in inside.items():
            self._gone(join(path, name), row, when, (*folders, (path, old.state.mode)))
        if not inside:
            change = Change(0, path, old.state, ABSENT, ignored=old.ignored, folders=folders)
            self._sightings.append(Sighting(change, when))

    def _see(self, path: str, before: State, after: State, when: float) -> None:
        self._sightings.append(Sighting(Change(0, path, before, after), when))

    def _classify(self, suspects: list[Suspect]) -> None:
        ignored = self._coverage.ignored((suspect.path for suspect in suspects), self._roots)
        for suspect in suspects:
            suspect.ignored = suspect.path in ignored

    def _check_size(self) -> None:
        coverage, sizes = self._coverage, ((each, each.found.st_size) for each in self._suspects)
        total = sum(size for each, size in sizes if not coverage.why_unread(each.path, size, each.ignored))
        if total > coverage.settings.max_project_mib * MIB:
            raise TooLarge(f"there is over {coverage.settings.max_project_mib:,g} MiB to store")


def _folder_row(state: State, ignored: bool) -> Row:
    """A skipped folder's state is unknown, so the signature says what it is."""
    return Row(state, _FOLDER, ignored=ignored)


def _is_folder(row: Row) -> bool:
    return row.signature == _FOLDER


def _folder_state(found: os.stat_result) -> State:
    return State(Kind.FOLDER, mode=stat.S_IMODE(found.st_mode))


def _digest(listing: dict[str, os.stat_result]) -> int:
    """Python hashes numbers alike in every process, but not strings."""
    stamps = [(s.st_ctime_ns, s.st_mtime_ns, s.st_size, s.st_ino, s.st_mode) for s in listing.values()]
    return hash((zlib.crc32(os.fsencode("/".join(listing))), *stamps)) or 1
