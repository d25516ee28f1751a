"""After a command: what became of the paths that were saved for it."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice

from agent_undo.model import ABSENT, Change, Kind, State, is_within, parents
from agent_undo.record.parts import ONLY_MOVED
from agent_undo.record.scratch_files import ScratchFiles, note_changed
from agent_undo.scan.passing import store_passing
from agent_undo.scan.reader import signature
from agent_undo.scan.snapshot import Snapshot
from agent_undo.store.calls import Call, Claim, Phase
from agent_undo.store.named_files import NamedFile, NamedFiles, Role
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import Row
from agent_undo.system import files, sqlite_files
from agent_undo.system.dataless import is_dataless

_TIMEOUT = 1.0  # seconds for storing what it left
_MOST_MOVED = 2000  # files that are looked for in a folder that was moved away


def with_named(
    project: Project, snapshot: Snapshot, call: Call, claims: list[Claim], doubt: str
) -> list[Claim]:
    """The claims, with the states that scans lacked, and with the changes that no scan sees."""
    table = NamedFiles(project.db)
    named = table.of(call.info.id)
    if not named or call.phase is Phase.NEVER_RAN:
        return claims
    review = _Review(project, snapshot, named)
    changes = review.changes()
    table.put(call.info.id, review.now)
    filled = []
    for claim in claims:
        change = claim.change
        own = named.get(change.path)
        if change.unrecorded and own and own.role is Role.WALKED and own.row.state.known:
            continue  # a skipped folder, whose files are among the changes
        seen = changes.pop(change.path, None) if own and own.role is Role.SAVED else None
        if seen and change.unrecorded:
            change = replace(
                change, before=_known(change.before, seen.before), after=_known(change.after, seen.after)
            )
        filled.append(replace(claim, change=change))
    # What changed in a scanned folder, and is not the call's claim, is somebody else's.
    scanned = {path for path, own in named.items() if own.role is Role.SAVED and snapshot.covers(path)}
    linked = {claim.change.after.stamp for claim in claims if claim.change.rewrites_file}
    unscanned = [
        change
        for path, change in changes.items()
        if path not in scanned and not (change.rewrites_file and change.after.stamp in linked)
    ]
    note_changed(project.db, [change.path for change in unscanned if change.after.blob])
    unscanned.sort(key=lambda change: not change.after.absent)  # a link comes after the folder's files went
    first = project.next_id(len(unscanned))
    return filled + [
        Claim(replace(each, id=first + n), _changed_at(project.locate(each.path)), doubt)
        for n, each in enumerate(unscanned)
    ]


def _changed_at(location: str) -> float:
    try:
        found = sqlite_files.lstat(location)
    except OSError:
        found = None
    return found.st_ctime if found else time.time()


def _known(scanned: State, saved: State) -> State:
    return saved if saved.known and not scanned.known else scanned


class _Review:
    def __init__(self, project: Project, snapshot: Snapshot, named: dict[str, NamedFile]) -> None:
        self._project = project
        self._snapshot = snapshot
        self._named = named
        self._ready = snapshot.roots.ready
        self._deadline = time.monotonic() + _TIMEOUT
        self.now: dict[str, NamedFile] = {}  # the rows that have changed

    def changes(self) -> dict[str, Change]:
        arrivals: dict[str, Change] = {}
        for path, named in self._named.items():
            if named.role is Role.TARGET and (found := self._find(path)):
                arrivals.update(self._arrivals(path, found))
        arrived = {change.after.stamp for change in arrivals.values()}
        changes: dict[str, Change] = {}
        moved: set[str] = set()
        for path, named in sorted(self._named.items()):
            if named.role is Role.TARGET or (moved and not moved.isdisjoint(parents(path))):
                continue
            if named.row.stamp in arrived and not self._snapshot.covers(path) and not self._find(path):
                moved.add(path)
                named = named._replace(
                    row=named.row._replace(state=State.unknown(ONLY_MOVED)), role=Role.MOVED
                )
            if change := self._change(path, named):
                changes[path] = change
        emptied = {folder for change in changes.values() for folder, _ in change.folders}
        left = {change.after.stamp: change.after for change in changes.values() if change.after.blob}
        for path, change in list(changes.items()):
            if change.before.kind is Kind.FOLDER and path in emptied and not change.after.absent:
                changes[path] = replace(change, before=ABSENT)
            elif change.before.kind is Kind.FOLDER and (path in emptied or self._is_throwaway(path)):
                del changes[path]  # it comes back with its files, or was the agent's own
            elif change.before.reason == ONLY_MOVED and change.before.stamp in left:
                changes[path] = replace(change, before=left[change.before.stamp])  # it replaced a file
        return {**changes, **arrivals}

    def _change(self, path: str, named: NamedFile) -> Change | None:
        old = named.row
        # Behind a link that has taken a folder's place lies some other file.
        found = self._find(path) if all(self._is_there(folder) for folder, _ in named.folders) else None
        is_swapped = found and old.state.kind is Kind.FOLDER and not stat.S_ISDIR(found.st_mode)
        if found and not is_swapped and (named.role is not Role.SAVED or signature(found) == old.signature):
            return None
        new = store_passing(self._project, self._snapshot.coverage, path, self._deadline) if found else None
        self.now[path] = named._replace(row=new) if new else NamedFile(Row(ABSENT), Role.SAVED)
        after = replace(new.state, stamp=new.stamp) if new else ABSENT
        if after == old.state and after.known:
            return None
        gone = () if new else tuple(each for each in named.folders if not self._is_there(each[0]))
        return self._marked(Change(0, path, replace(old.state, stamp=old.stamp), after, folders=gone))

    def _arrivals(self, path: str, found: os.stat_result) -> Iterator[tuple[str, Change]]:
        """What came to stand at a move's target. A folder's files may have been known one by one."""
        self.now[path] = NamedFile(Row(State.unknown(ONLY_MOVED), signature(found)), Role.MOVED)
        is_skipped = self._snapshot.was_folder(path) and not self._snapshot.state(path).known
        if is_dataless(found) or (self._snapshot.covers(path) and not is_skipped):
            return
        walk = os.walk(self._project.locate(path))
        inside = (self._project.key(f"{folder}/{name}") for folder, _, names in walk for name in names)
        for each in (path, *islice(inside, _MOST_MOVED)):
            stamps = None if sqlite_files.is_side_file(self._project.locate(each)) else self._find(each)
            if stamps and not is_dataless(stamps):
                yield (
                    each,
                    self._marked(Change(0, each, ABSENT, State.unknown(ONLY_MOVED, files.stamp(stamps)))),
                )

    def _is_throwaway(self, folder: str) -> bool:
        modified = files.modified_in(self._named[folder].row.stamp)
        return ScratchFiles(self._project.db).is_throwaway(folder, modified)

    def _marked(self, change: Change) -> Change:
        is_beyond = not any(is_within(change.path, root) for root in self._ready)
        return replace(change, ignored=True, beyond=is_beyond)

    @cached_property
    def _is_there(self) -> Callable[[str], bool]:
        return cache(lambda path: bool((found := self._find(path)) and stat.S_ISDIR(found.st_mode)))

    def _find(self, path: str) -> os.stat_result | None:
        with suppress(OSError):
            return sqlite_files.lstat(self._project.locate(path))
        return None
