"""Before a command runs: saving what it names and the snapshot does not hold."""

from __future__ import annotations

import os
import stat
import time
from collections import Counter, deque
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from agent_undo.model import ABSENT, GitItem, GitKind, Kind, State, git_item, is_within, parents
from agent_undo.record.parts import ONLY_MOVED
from agent_undo.record.scratch_files import ScratchFiles
from agent_undo.scan.passing import store_passing
from agent_undo.scan.reader import BUILT, signature
from agent_undo.scan.snapshot import Snapshot
from agent_undo.store import format, rebuildable
from agent_undo.store.calls import CallInfo
from agent_undo.store.coverage import EXCLUDED
from agent_undo.store.format import FolderSkip
from agent_undo.store.named_files import NamedFile, NamedFiles, Role
from agent_undo.store.notes import Habit
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import Row, StatCache, join, split
from agent_undo.system import files, places, sqlite_files
from agent_undo.system.copying import NO_TIME
from agent_undo.system.dataless import DATALESS, is_dataless
from agent_undo.system.effects import Effects
from agent_undo.system.git import GitFailed
from agent_undo.system.matching import Matcher, is_behind_a_link, takes_all_of_a_home
from agent_undo.system.mounts import Mounts
from agent_undo.system.settings import MIB
from agent_undo.system.shell import has_wildcards, literal

_TOO_WIDE = "it is a whole disk or home folder"
_GRACE = 0.2  # seconds past the deadline, for at least noting what is named
_MOST_WALKED = 50_000
_SHARE_FOR_COPYING = 0.85  # of the time; the rest is for noting what was done
_SHARE_FOR_WALKING = 0.4  # of that

_Queue = deque[tuple[str, tuple[tuple[str, int], ...], int]]  # a path, the folders above it and their device


class Unsaved(NamedTuple):
    """Something that a command would remove, and of which there is no copy."""

    path: str
    size: int  # 0 if it is not known
    reason: str


def save_named(project: Project, snapshot: Snapshot, call: CallInfo) -> list[Unsaved]:
    effects = call.effects
    if not snapshot.coverage.settings.save_named or not (
        effects.written or effects.transfers or effects.repositories
    ):
        return []
    saving = _Saving(project, snapshot)
    saving.find(effects)
    saving.store()
    NamedFiles(project.db).put(call.id, saving.named)
    return saving.unsaved()


class _Saving:
    def __init__(self, project: Project, snapshot: Snapshot) -> None:
        self._project = project
        self._snapshot = snapshot
        self._coverage = snapshot.coverage
        self._settings = snapshot.coverage.settings
        self._cache = StatCache(project.db)
        self._mounts = Mounts()
        self._scratch = ScratchFiles(project.db)
        seconds = self._settings.named_wait_seconds * _SHARE_FOR_COPYING
        self._deadline = time.monotonic() + seconds
        self._matcher = Matcher(self._mounts, self._deadline + _GRACE)
        self._walk_until = time.monotonic() + seconds * _SHARE_FOR_WALKING
        self._room = self._settings.max_named_mib * MIB
        self._own = [os.path.realpath(folder) for folder in (places.store(), places.runtime())]
        self._due: list[str] = []
        self._trees: set[str] = set()  # whose repositories may go
        self._removed: set[str] = set()
        self._made: set[str] = set()
        self._spares_ignored = False
        self.named: dict[str, NamedFile] = {}

    def find(self, effects: Effects) -> None:
        self._spares_ignored = effects.spares_ignored
        self._made = {os.path.realpath(literal(pattern)) for pattern in effects.made}
        for pattern in effects.written:
            removes = pattern in effects.removed
            for location in self._matcher.matches(pattern, follows=not removes):
                self._name(location, takes_all_of_a_home(pattern), is_spelled=not has_wildcards(pattern))
                is_sure = "**" not in pattern and (not removes or not is_behind_a_link(pattern, location))
                if is_sure and (removes or pattern in effects.emptied):
                    self._removed.add(self._project.key(location))
        self._find_transfers(effects)
        for folder in (
            each for pattern in effects.repositories for each in self._matcher.matches(pattern, True)
        ):
            if tree := places.enclosing_work_tree(folder):
                self._watch(self._project.key(tree))

    def _find_transfers(self, effects: Effects) -> None:
        moves = []
        for source, destination in effects.transfers:
            # The source may be made by the same command.
            for each in list(self._matcher.matches(source, follows=False)) or [
                os.path.normpath(literal(source))
            ]:
                for target in self._matcher.targets(each, source, destination):
                    self._name(target, is_spelled=True)
                    if os.path.isfile(target) and not has_wildcards(destination):
                        self._removed.add(self._project.key(target))
                    if source in effects.moved:
                        moves.append((each, target))
                if source in effects.moved and has_wildcards(destination):
                    self._name(each)
        arrivals = Counter(target for _, target in set(moves) if not os.path.isdir(target))
        for source, target in moves:
            if arrivals[target] > 1 and target not in self._made:  # each would replace the one before
                self._name(source)
        for source, target in moves:
            self._note_move(source, target)

    def store(self) -> None:
        """Copy the files, small before large, and then the repositories."""
        copies = NamedFiles(self._project.db).copies() if self._due else {}
        over = f"the command names over {self._settings.max_named_mib:g} MiB"
        for path in sorted(self._due, key=lambda path: self.named[path].row.size):
            named = self.named[path]
            row: Row | None = named.row
            if state := copies.get((path, named.row.signature)):
                row = named.row._replace(state=state)
            elif self._room < named.row.size <= self._settings.max_named_mib * MIB:
                row = named.row._replace(state=State.unknown(over))
            elif time.monotonic() < self._deadline:
                row = store_passing(self._project, self._coverage, path, self._deadline)
                self._room -= row.size if row and row.state.blob else 0
            self.named[path] = named._replace(row=row or named.row)
        for tree in sorted(self._trees):
            self._room -= self._snapshot.repositories.copy_for(tree, self._deadline, self._room)

    def unsaved(self) -> list[Unsaved]:
        found = [
            Unsaved(path, named.row.size if named.role is Role.SAVED else 0, named.row.state.reason)
            for path, named in self.named.items()
            if named.role in (Role.SAVED, Role.WALKED)
            and named.row.state.reason not in ("", rebuildable.REASON)
        ]
        for tree in self._trees:
            if reason := self._snapshot.repositories.why_unsaved(tree):
                found.append(Unsaved(GitItem(tree, GitKind.REPOSITORY).path, 0, reason))
        if self._spares_ignored:
            found = [each for each in found if not self._snapshot.is_ignored(each.path)]
        is_cleaned = "" in self._removed  # by git, which leaves its own folder
        return [
            each
            for each in found
            if not self._removed.isdisjoint((each.path, *parents(each.path)))
            or (is_cleaned and is_within(each.path, "") and not git_item(each.path))
        ]

    def _name(self, location: str, is_wide: bool = False, is_spelled: bool = False) -> None:
        if sqlite_files.is_side_file(location):
            location = sqlite_files.database_beside(location)
        path = self._project.key(location)
        if files.under_version_control(path):
            tree, is_gits, _ = f"/{path}/".partition("/.git/")
            if is_gits:
                self._watch(tree[1:], may_go=True)
        elif self._cache.digest(path) is not None:
            self._name_covered(path)
        elif self._snapshot.covers(path):
            self._name_row(path, self._cache.get(path))
        elif not self._is_left_out(path) or (is_spelled and self._may_be_data(path)):
            self._walk(path, is_wide)

    def _name_covered(self, folder: str) -> None:
        for path, row in self._unstored.items():
            if is_within(path, folder):
                self._name_row(path, row)
        for path, habit in self._habits.items():
            if habit.stale and is_within(path, folder):
                self._name_row(path, self._cache.get(path))
        for tree in self._cache.work_trees():
            if is_within(tree, folder) and folder:
                self._watch(tree, may_go=True)

    def _name_row(self, path: str, row: Row | None) -> None:
        if row is None or row.state.reason == EXCLUDED or path in self._snapshot.roots.all:
            return
        if row.is_folder:
            if row.is_skipped(FolderSkip.WAITING) or row.is_skipped(FolderSkip.CROWDED):
                self._walk(path)
        elif row.state.known:
            self._refresh(path, row)
        elif (not row.ignored or self._coverage.is_data(path, True)) and row.state.reason != BUILT:
            self._walk(path)

    def _refresh(self, path: str, old: Row) -> None:
        """Read an app's file that scans have let grow stale, and have the next one read it too."""
        habit = self._habits.get(path)
        if habit and habit.is_busy:
            row = store_passing(self._project, self._coverage, path, self._deadline) if habit.stale else None
            if row and row.state.blob:
                self._cache.put(path, row._replace(ignored=True), old)
                habit.stale = False
            habit.stored = 0
            self._project.db.save(format.HABITS, self._habits)

    def _is_left_out(self, path: str) -> bool:
        """Whether it lies in a folder that the snapshot skips on purpose."""
        rows = (row for row in map(self._cache.get, parents(path)) if row and row.is_folder)
        return any(row.state.reason in (FolderSkip.IGNORED.value, EXCLUDED) for row in rows)

    def _may_be_data(self, path: str) -> bool:
        """For a file in such a folder. People keep results in `out`, too."""
        location = self._project.locate(path)
        found = files.lstat(location)
        if not (found and stat.S_ISREG(found.st_mode) and self._coverage.is_data(path, ignored=True)):
            return False
        above = (self._project.locate(folder) for folder in parents(path))
        is_made = rebuildable.is_program(location, found.st_mode) or self._coverage.is_excluded(path)
        return not is_made and not any(rebuildable.is_folder(each, is_topmost=False) for each in above)

    def _walk(self, top: str, is_wide: bool = False) -> None:
        queue: _Queue = deque([(top, (), 0)])
        while queue:
            path, folders, device = queue.popleft()
            location = self._project.locate(path)
            with suppress(OSError):
                found = sqlite_files.lstat(location)
                if found is None or path in self.named or self._is_none_of_ours(location, found):
                    continue
                row = Row(State.unknown(NO_TIME), signature(found))
                if self._coverage.is_excluded(path, stat.S_ISDIR(found.st_mode)):
                    self.named[path] = NamedFile(
                        row._replace(state=State.unknown(EXCLUDED)), Role.WALKED, folders
                    )
                elif not stat.S_ISDIR(found.st_mode):
                    if self._scratch.is_throwaway(path, found.st_mtime):
                        continue
                    self.named[path] = NamedFile(row, Role.SAVED, folders)
                    self._due.append(path)
                elif self._cache.digest(path) is not None:
                    self._name_covered(path)
                else:
                    reason = _TOO_WIDE if is_wide else self._why_unwalked(path, found, device, len(queue))
                    mode = stat.S_IMODE(found.st_mode)
                    state = State.unknown(reason) if reason else State(Kind.FOLDER, mode=mode)
                    self.named[path] = NamedFile(row._replace(state=state), Role.WALKED, folders)
                    for name in () if reason else os.listdir(location):
                        if name == ".git":
                            self._watch(path, may_go=True)
                        elif name not in files.VERSION_CONTROL:
                            queue.append((join(path, name), (*folders, (path, mode)), found.st_dev))
            if queue and time.monotonic() > self._walk_until + (self._deadline - self._walk_until) / 2:
                self._give_up_on(queue)

    def _give_up_on(self, queue: _Queue) -> None:
        """Mark the folders whose entries there is no time to look at."""
        for folder in {split(path)[0] for path, _, _ in queue} & self.named.keys():
            named = self.named[folder]
            self.named[folder] = named._replace(row=named.row._replace(state=State.unknown(NO_TIME)))
        queue.clear()

    def _is_none_of_ours(self, location: str, found: os.stat_result) -> bool:
        is_plain = stat.S_IFMT(found.st_mode) in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR)
        is_own = any(is_within(location, own) for own in self._own)
        return not is_plain or is_own or sqlite_files.is_side_file(location)

    def _why_unwalked(self, path: str, found: os.stat_result, device: int, queued: int) -> str:
        location = self._project.locate(path)
        if places.holds_home(location):
            return _TOO_WIDE
        if device not in (0, found.st_dev) or self._mounts.is_out_of_reach(location):
            return "it is another disk"
        if rebuildable.is_folder(location, is_topmost=False):
            return rebuildable.REASON
        if is_dataless(found):
            return DATALESS
        is_late = time.monotonic() > self._walk_until or len(self.named) + queued > _MOST_WALKED
        return NO_TIME if is_late else self._coverage.past_limit(path, is_folder=True)

    def _note_move(self, source: str, target: str) -> None:
        """Note both ends where no scan looks, so that the move is known without its bytes."""
        if sqlite_files.is_side_file(source):
            return
        for location, role in ((source, Role.MOVED), (target, Role.TARGET)):
            path = self._project.key(location)
            with suppress(OSError):
                found = None if self._mounts.is_out_of_reach(location) else sqlite_files.lstat(location)
                is_scanned = self._cache.digest(path) is not None or (
                    self._snapshot.covers(path) and not os.path.isdir(source)
                )
                if not (is_scanned or files.under_version_control(path)) and bool(found) == (
                    role is Role.MOVED
                ):
                    row = Row(State.unknown(ONLY_MOVED), signature(found)) if found else Row(ABSENT)
                    self.named.setdefault(path, NamedFile(row, role))

    def _watch(self, tree: str, may_go: bool = False) -> None:
        if self._settings.save_git:
            with suppress(GitFailed):
                self._snapshot.repositories.meet(tree)
                if may_go:
                    self._snapshot.repositories.survey(tree)
                    self._trees.add(tree)

    @cached_property
    def _unstored(self) -> dict[str, Row]:
        return self._cache.unstored()

    @cached_property
    def _habits(self) -> dict[str, Habit]:
        return self._project.db.load(format.HABITS) or {}
