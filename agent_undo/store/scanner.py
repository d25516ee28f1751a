"""One pass over folders: `lstat` decides what changed, and git is asked only what is ignored."""

from __future__ import annotations

import heapq
import os
import stat
import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

from agent_undo.model import ABSENT, Change, Kind, State, parents
from agent_undo.store.coverage import Coverage
from agent_undo.store.position import FOLDER, Position, Row, join
from agent_undo.store.project import Project
from agent_undo.store.reader import Reader, Sighting, Suspect, is_current, signature
from agent_undo.system import files, stamps
from agent_undo.system.settings import MIB
from agent_undo.system.watcher import Watcher

_RECORDED_KINDS = (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR)
UNREADABLE = "the folder could not be read"
Folders = tuple[tuple[str, int], ...]


class TooLarge(Exception):
    """More to store than the settings allow. The message is the reason."""


class Visit(NamedTuple):
    folder: str
    deep: bool = False
    new: bool = False  # it is not covered yet
    quiet: bool = False  # and what it holds was there all along
    folders: Folders = ()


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
        self._arrivals: dict[str, float] = {}  # moving a folder leaves the times inside it alone
        self._digests: dict[str, int] | None = None
        self._new_folders: list[Suspect] = []
        self._suspects: list[Suspect] = []
        self._sightings: list[Sighting] = []

    def scan(self, visits: Iterable[Visit], patience: float, everything: bool = False) -> list[Sighting]:
        if everything:
            self._digests = self._position.digests()  # one query in place of thousands
        self._queue = sorted(visits)
        self._walk()
        if not everything and any(map(_is_new_link, self._suspects)):
            # A new hard link: its other names may have changed with no event of their own.
            self._queue = sorted(Visit(root, deep=True) for root in self._roots)
            self._walk()
        self._classify([each for each in self._suspects if self._hangs_on_rules(each)])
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
            if visit.new and (row := self._position.get(folder)) and folder not in self._roots:
                self._position.put(folder, row._replace(state=State.unknown(UNREADABLE)))
            else:
                self._position.cover(folder, 0, restless=True)
            return
        digest = stamps.digest(os.fsencode("/".join(listing)), listing.values())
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
        rows, arrived = self._position.within(visit.folder), self._arrival(visit.folder)
        if visit.new:  # an Edit may have left rows here, from before this folder was covered
            for name in [name for name in rows if name not in listing or not visit.quiet]:
                self._position.drop(join(visit.folder, name))
                del rows[name]
        for name, found in listing.items():
            path, is_folder = join(visit.folder, name), stat.S_ISDIR(found.st_mode)
            if stat.S_IFMT(found.st_mode) not in _RECORDED_KINDS or name.startswith(files.TEMP_PREFIX):
                continue
            if is_folder and (self._coverage.is_unseen(path) or (path in self._roots and name not in rows)):
                continue
            old, when = rows.pop(name, None), max(found.st_ctime, arrived)
            if old and old.is_folder != is_folder:
                self._gone(path, old, when)
                if is_folder and self._list(path) == {}:
                    self._see(path, ABSENT, _folder_state(found), when)
                old = None
            if not is_folder and is_current(old, found):
                continue
            suspect = Suspect(
                path, found, old, visit.quiet, visit.folders, arrived, bool(old and old.ignored)
            )
            if not is_folder:
                self._suspects.append(suspect)
            elif old is None or old.state.reason == UNREADABLE:
                suspect.quiet |= old is not None
                self._new_folders.append(suspect)
            elif old.state.known:
                self._compare_folder(path, old, found, when)
        if len(self._suspects) > self._coverage.settings.max_project_files:
            raise TooLarge(f"there are over {self._coverage.settings.max_project_files:,.0f} files")
        if rows:
            found_folder = files.lstat(self._project.locate(visit.folder))
            when = max(found_folder.st_ctime, arrived) if found_folder else time.time()
            for name, old in rows.items():
                self._gone(join(visit.folder, name), old, when)

    def _compare_folder(self, path: str, old: Row, found: os.stat_result, when: float) -> None:
        row = _folder_row(found, old.ignored)
        if row != old:
            self._position.put(path, row)
        if row.state != old.state:
            self._see(path, old.state, row.state, when)
        if row.signature != old.signature:  # another folder took its place
            self._arrivals[path] = when
            heapq.heappush(self._queue, Visit(path, deep=True))

    def _arrival(self, folder: str) -> float:
        return (
            max(self._arrivals.get(each, 0) for each in (folder, *parents(folder))) if self._arrivals else 0
        )

    def _admit(self, arrival: Suspect) -> None:
        path, row = arrival.path, _folder_row(arrival.found, arrival.ignored)
        reason = self._coverage.why_skipped(path, arrival.ignored)
        self._position.put(path, row._replace(state=State.unknown(reason)) if reason else row)
        if not reason:
            if not arrival.quiet and not arrival.folders:
                self._arrivals[path] = arrival.found.st_ctime
            self._visited.pop(path, None)
            folders = (*arrival.folders, (path, row.state.mode))
            heapq.heappush(self._queue, Visit(path, True, True, arrival.quiet, folders))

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

    def _hangs_on_rules(self, suspect: Suspect) -> bool:
        """Asking takes a process. For a known small file it can wait until the call has its answer."""
        old, limit = suspect.old, self._coverage.settings.max_ignored_kib * 1024
        if old is None or suspect.found.st_size > limit:
            return True
        return old.ignored and old.signature != signature(suspect.found)

    def _classify(self, suspects: list[Suspect]) -> None:
        ignored = self._coverage.ignored((suspect.path for suspect in suspects), self._roots)
        for suspect in suspects:
            suspect.ignored = suspect.path in ignored

    def _check_size(self) -> None:
        coverage, sizes = self._coverage, ((each, each.found.st_size) for each in self._suspects)
        total = sum(size for each, size in sizes if not coverage.why_unread(each.path, size, each.ignored))
        if total > coverage.settings.max_project_mib * MIB:
            raise TooLarge(f"there is over {coverage.settings.max_project_mib:,g} MiB to store")


def _is_new_link(suspect: Suspect) -> bool:
    found, old = suspect.found, suspect.old
    return found.st_nlink > 1 and (old is None or f" {found.st_ino} " not in old.signature)


def _folder_row(found: os.stat_result, ignored: bool) -> Row:
    return Row(_folder_state(found), f"{FOLDER} {found.st_ino}", ignored=ignored)


def _folder_state(found: os.stat_result) -> State:
    return State(Kind.FOLDER, mode=stat.S_IMODE(found.st_mode))
