"""One pass over folders: `lstat` decides what changed, and git is asked only what is ignored."""

from __future__ import annotations

import heapq
import os
import re
import stat
import time
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from agent_undo.claude.placeholders import Placeholders
from agent_undo.model import ABSENT, Change, Kind, State, parents
from agent_undo.scan.digest import folder_digest
from agent_undo.scan.intake import Intake
from agent_undo.scan.new_folders import NewFolders
from agent_undo.scan.reader import Candidate, ObservedChange, Reader, is_current, signature
from agent_undo.scan.watcher import Watcher
from agent_undo.store.coverage import EXCLUDED, Coverage
from agent_undo.store.format import FolderSkip
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import FOLDER, Row, StatCache, join, split
from agent_undo.system import files, sqlite_files
from agent_undo.system.dataless import DATALESS, is_dataless
from agent_undo.system.settings import MIB

_EDITS_TEMP = re.compile(r"\.tmp\.\d+\.[0-9a-f]{12,13}$")
_RECORDED_KINDS = (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR)
_SILENT_SKIPS = (EXCLUDED, FolderSkip.IGNORED.value, FolderSkip.WAITING.value, FolderSkip.CROWDED.value)
NEVER = float("inf")
Folders = tuple[tuple[str, int], ...]


class TooLarge(Exception):
    """More to store than the settings allow. The message is the reason."""


class Visit(NamedTuple):
    folder: str
    deep: bool = False
    new: bool = False  # it is not covered yet
    quiet: bool = False  # and what it holds was there all along
    folders: Folders = ()
    evicted: float = NEVER  # when it was last known to be dataless; what was written since is a change


class Scanner:
    def __init__(
        self,
        project: Project,
        cache: StatCache,
        coverage: Coverage,
        roots: Collection[str],
        intake: Intake,
        watcher: Watcher | None = None,
    ) -> None:
        self._intake = intake
        self._project = project
        self._cache = cache
        self._coverage = coverage
        self._roots = roots
        self._watcher = watcher
        self._queue: list[Visit] = []
        self._visited: dict[str, bool] = {}
        self._arrivals: dict[str, float] = {}  # moving a folder leaves the times inside it alone
        self._digests: dict[str, int] | None = None
        self._new_folders: list[tuple[Candidate, float]] = []  # each with its visit's `evicted`
        self._rules = NewFolders(project, coverage, roots)
        self._placeholders = Placeholders(project.root)
        self._candidates: list[Candidate] = []
        self._data_files = 0  # among them; those have limits of their own
        self._observations: list[ObservedChange] = []

    def scan(self, visits: Iterable[Visit], timeout: float, everything: bool = False) -> list[ObservedChange]:
        if everything:
            self._digests = self._cache.digests()  # one query in place of thousands
        self._queue = sorted(visits)
        self._walk()
        if not everything and any(map(_is_new_link, self._candidates)):
            # A new hard link: its other names may have changed with no event of their own.
            self._queue = sorted(Visit(root, deep=True) for root in self._roots)
            self._walk()
        self._classify([each for each in self._candidates if self._hangs_on_rules(each)])
        self._check_size()
        candidates = self._intake.decide(self._cache, self._candidates)
        reader = Reader(self._project, self._coverage)
        seen = [each for each in self._observations if not self._is_placeholder_folder(each.change)]
        return seen + reader.read_all(self._cache, candidates, timeout)

    def adopt(self, folders: Iterable[str], timeout: float, as_data: bool = False) -> None:
        """Cover skipped folders, without reporting their files as new."""
        for folder in folders:
            if (found := files.lstat(self._project.locate(folder))) and stat.S_ISDIR(found.st_mode):
                self._admit(Candidate(folder, found, None, quiet=True, ignored=as_data, in_data=as_data))
        self.scan(self._queue, timeout, everything=True)

    def _walk(self) -> None:
        while self._queue:
            # In path order, so that a folder that went is dropped before anything below it is visited.
            while self._queue:
                self._visit(heapq.heappop(self._queue))
            arrivals = self._new_folders
            self._new_folders = []
            ignored = self._rules.ignored([each.path for each, _ in arrivals if not each.in_data])
            for arrival, evicted in arrivals:
                arrival.ignored = arrival.in_data or arrival.path in ignored
                self._admit(arrival, evicted)

    def _visit(self, visit: Visit) -> None:
        folder = visit.folder
        compared = folder in self._visited
        if compared and (self._visited[folder] or not visit.deep):
            return
        stored = self._cache.digest(folder) if self._digests is None else self._digests.get(folder)
        if stored is None and not visit.new:
            return
        self._visited[folder] = visit.deep
        listing = self._list(folder)
        if listing is None:
            if visit.new and (row := self._cache.get(folder)) and folder not in self._roots:
                self._cache.put(folder, row.skipped(FolderSkip.UNREADABLE))
            else:
                self._cache.cover(folder, 0, always_scan=True)
            return
        digest = folder_digest(os.fsencode("/".join(listing)), listing.values())
        if digest != stored and not compared:
            linked = any(each.st_nlink > 1 and not stat.S_ISDIR(each.st_mode) for each in listing.values())
            # Nothing watches a root's parent, so look in on an empty one: it may be gone, and come back.
            self._cache.cover(folder, digest, always_scan=linked or (not listing and folder in self._roots))
            self._compare(visit, listing)
        if visit.deep:
            for name, found in listing.items():
                if found.st_mode & 0o170000 == stat.S_IFDIR:
                    heapq.heappush(self._queue, Visit(join(folder, name), deep=True))

    def _list(self, folder: str) -> dict[str, os.stat_result] | None:
        """A folder's entries; None if it cannot be read, which says nothing about what it holds."""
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
                elif name == ".git":
                    self._cache.note_work_tree(folder)
            return listing
        except OSError:
            return None
        finally:
            os.close(descriptor)

    def _compare(self, visit: Visit, listing: dict[str, os.stat_result]) -> None:
        rows = self._cache.within(visit.folder)
        arrived = self._arrival(visit.folder)
        own = None if visit.folder in self._roots else self._cache.get(visit.folder)
        in_data = bool(own and own.ignored)
        units = sqlite_files.as_units(self._project.locate(visit.folder), listing)
        if visit.new:  # an Edit may have left rows here, from before this folder was covered
            for name in [name for name in rows if name not in units or not visit.quiet]:
                self._cache.drop(join(visit.folder, name))
                del rows[name]
        for name, found in units.items():
            path = join(visit.folder, name)
            is_folder = stat.S_ISDIR(found.st_mode)
            if stat.S_IFMT(found.st_mode) not in _RECORDED_KINDS or _is_half_written(name):
                continue
            if is_folder and (self._coverage.is_unseen(path) or (path in self._roots and name not in rows)):
                continue
            old = rows.pop(name, None)
            if old is None and self._placeholders.is_file(self._project.locate(path), found):
                continue
            when = max(found.st_ctime, arrived)
            if old and old.is_folder != is_folder:
                self._gone(path, old, when)
                if is_folder and not is_dataless(found) and self._list(path) == {}:
                    self._see(path, ABSENT, _folder_state(found), when)
                old = None
            if not is_folder and is_current(old, found):
                continue
            candidate = Candidate(
                path=path,
                found=found,
                old=old,
                quiet=visit.quiet,
                folders=visit.folders,
                arrived=arrived,
                ignored=in_data or bool(old and old.ignored),
                in_data=in_data,
            )
            if is_folder:
                self._compare_folder(candidate, visit, when)
            elif found.st_mtime > visit.evicted:
                self._candidates.append(
                    replace(candidate, old=Row(State.unknown(DATALESS)), quiet=False, folders=())
                )
            else:
                self._candidates.append(candidate)
                self._data_files += in_data
        if len(self._candidates) - self._data_files > self._coverage.settings.max_project_files:
            raise TooLarge(f"there are over {self._coverage.settings.max_project_files:,.0f} files")
        if rows:
            found_folder = files.lstat(self._project.locate(visit.folder))
            when = max(found_folder.st_ctime, arrived) if found_folder else time.time()
            for name, old in rows.items():
                self._gone(join(visit.folder, name), old, when)

    def _compare_folder(self, folder: Candidate, visit: Visit, when: float) -> None:
        old = folder.old
        if old is None or old.is_skipped(FolderSkip.UNREADABLE):
            folder.quiet |= old is not None
            self._new_folders.append((folder, visit.evicted))
        elif old.state.reason == DATALESS:
            if not is_dataless(folder.found):
                folder.quiet = True
                self._new_folders.append((folder, float(old.signature.split()[-1])))
        elif old.state.known and is_dataless(folder.found):
            self._cache.forget(folder.path)
            self._digests = None
            self._cache.put(folder.path, _evicted_row(folder))
        elif old.state.known:
            self._compare_covered(folder.path, old, folder.found, when)

    def _compare_covered(self, path: str, old: Row, found: os.stat_result, when: float) -> None:
        row = _folder_row(found, old.ignored)
        if row != old:
            self._cache.put(path, row)
        if row.state != old.state:
            self._see(path, old.state, row.state, when)
        if row.signature != old.signature:  # another folder took its place
            self._arrivals[path] = when
            heapq.heappush(self._queue, Visit(path, deep=True))

    def _arrival(self, folder: str) -> float:
        return (
            max(self._arrivals.get(each, 0) for each in (folder, *parents(folder))) if self._arrivals else 0
        )

    def _admit(self, arrival: Candidate, evicted: float = NEVER) -> None:
        path = arrival.path
        row = _folder_row(arrival.found, arrival.ignored)
        reason = self._coverage.why_skipped(path, arrival.ignored, is_topmost=not arrival.in_data)
        is_data = arrival.ignored and not (reason or self._coverage.is_included(path, is_folder=True))
        if is_data and not is_dataless(arrival.found) and (skip := self._intake.why_not(arrival)):
            reason = skip.value
        if reason == FolderSkip.WAITING.value and self._intake.is_glance:
            self._cache.cover(split(path)[0], 0, always_scan=True)
        elif reason:
            self._skip(arrival, row._replace(state=State.unknown(reason)))
        elif is_dataless(arrival.found):
            self._skip(arrival, _evicted_row(arrival))
        else:
            self._cache.put(path, row)
            if not arrival.quiet and not arrival.folders:
                self._arrivals[path] = arrival.found.st_ctime
            self._visited.pop(path, None)
            folders = (*arrival.folders, (path, row.state.mode))
            visit = Visit(path, deep=True, new=True, quiet=arrival.quiet, folders=folders, evicted=evicted)
            heapq.heappush(self._queue, visit)

    def _skip(self, arrival: Candidate, row: Row) -> None:
        """Leave a folder uncovered. Its coming is listed, unless it is the user's rules that leave it out."""
        self._cache.put(arrival.path, row)
        if not arrival.quiet and row.state.reason not in _SILENT_SKIPS:
            change = Change(0, arrival.path, ABSENT, row.state, folders=arrival.folders)
            self._observations.append(ObservedChange(change, max(arrival.found.st_ctime, arrival.arrived)))

    def _gone(self, path: str, old: Row, when: float, folders: Folders = ()) -> None:
        self._cache.drop(path)
        self._intake.note_gone(old)
        inside = self._cache.within(path) if old.state.kind is Kind.FOLDER else {}
        if old.state.kind is Kind.FOLDER:
            self._cache.uncover(path)
            if self._digests:
                self._digests.pop(path, None)
        for name, row in inside.items():
            self._gone(join(path, name), row, when, (*folders, (path, old.state.mode)))
        is_covered_by_itself = path in self._roots and not old.state.known
        if not (inside or is_covered_by_itself):
            before = replace(old.state, stamp=old.stamp)
            change = Change(0, path, before, ABSENT, ignored=old.ignored, folders=folders)
            self._observations.append(ObservedChange(change, when))

    def _is_placeholder_folder(self, change: Change) -> bool:
        if change.before.kind is not Kind.FOLDER or self._cache.within(change.path):
            return False
        return self._placeholders.may_be_folder(self._project.locate(change.path))

    def _see(self, path: str, before: State, after: State, when: float) -> None:
        self._observations.append(ObservedChange(Change(0, path, before, after), when))

    def _hangs_on_rules(self, candidate: Candidate) -> bool:
        """Whether the ignore rules must be asked about it now.

        Asking takes a process. For a known small file it can wait until the call has its answer.
        """
        if candidate.in_data:
            return False
        old = candidate.old
        limit = self._coverage.settings.max_ignored_kib * 1024
        if old is None or candidate.found.st_size > limit:
            return True
        return old.ignored and old.signature != signature(candidate.found)

    def _classify(self, candidates: list[Candidate]) -> None:
        ignored = self._coverage.ignored((candidate.path for candidate in candidates), self._roots)
        for candidate in candidates:
            candidate.ignored = candidate.path in ignored

    def _check_size(self) -> None:
        coverage = self._coverage
        sizes = ((each, each.found.st_size) for each in self._candidates if not each.in_data)
        stored = (
            (each, size) for each, size in sizes if not coverage.is_large(each.path, size, each.ignored)
        )
        total = sum(size for each, size in stored if not coverage.why_unread(each.path, size, each.ignored))
        if total > coverage.settings.max_project_mib * MIB:
            raise TooLarge(f"there is over {coverage.settings.max_project_mib:,g} MiB to store")


def _is_new_link(candidate: Candidate) -> bool:
    found, old = candidate.found, candidate.old
    return found.st_nlink > 1 and (old is None or f" {found.st_ino} " not in old.signature)


def _folder_row(found: os.stat_result, ignored: bool) -> Row:
    return Row(_folder_state(found), f"{FOLDER} {found.st_ino}", ignored=ignored)


def _evicted_row(folder: Candidate) -> Row:
    return Row(State.unknown(DATALESS), f"{FOLDER} dataless at {time.time()}", ignored=folder.ignored)


def _folder_state(found: os.stat_result) -> State:
    return State(Kind.FOLDER, mode=stat.S_IMODE(found.st_mode))


def _is_half_written(name: str) -> bool:
    """Whether it is the file that we, or an Edit, fill and then rename over the real one."""
    return name.startswith(files.TEMP_PREFIX) or (".tmp." in name and bool(_EDITS_TEMP.search(name)))
