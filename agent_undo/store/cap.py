"""Which contents are needed, and which go first when running sessions outgrow `max_store_mib`."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from agent_undo.store import format
from agent_undo.store.late_files import LateFiles
from agent_undo.store.privacy import SecretNames
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import StatCache
from agent_undo.store.tail import Tail
from agent_undo.system.settings import Settings

_BLOB = re.compile(rb'"blob": ?"([0-9a-f]{40})"')
_CHANGE_KEYS = re.compile(
    rb'"id": ?(?P<id>\d{1,20})|"(?P<side>before|after|replaced|left)":|"blob": ?"(?P<blob>[0-9a-f]{40})"'
    rb'|"path": ?"(?=(?P<path>[^"]*))'
)
_REWRITE = re.compile(
    rb'"before":\{[^{}]*"blob":"([0-9a-f]{40})"[^{}]*\},"after":\{[^{}]*"blob":"([0-9a-f]{40})"'
)
_OVERWRITTEN = (b"before", b"replaced")
_LEAVES_FILLED = 0.8  # of the room for history, so that the next call does not bring another clean-up
_LEAST_HISTORY = 0.1  # of the cap, kept if dropping all would not meet it either
_REDO_HOLDS = 3600  # seconds for which what an undo overwrote stays, whatever its size


class Use(IntEnum):
    """What history keeps a blob for. The lowest goes first."""

    NONE = 0
    IN_BETWEEN = 1  # a large file as one recorded change left it and the next one overwrote it
    RECORDED = 2
    WRITTEN_BY_US = 3
    SECRET = 4  # copies of it are known by it, and kept from Claude
    OVERWRITTEN_BY_US = 5  # redo has promised it back


class Worth(NamedTuple):
    use: Use
    change: int  # the id of the latest change that has that use for it


WORTHLESS = Worth(Use.NONE, 0)


def blobs_named(data: bytes) -> set[str]:
    """The blobs in a journal, found by search, so that a damaged line still keeps what it names."""
    return {name.decode() for name in _BLOB.findall(data)}


def in_use(project: Project) -> set[str]:
    """What the snapshot and open calls hold, and what has yet to reach a journal. Hold the project's lock."""
    queued = b"".join(line for (line,) in project.db.execute("SELECT line FROM outbox"))
    pending = blobs_named(queued + (project.db.text_of(format.OPEN_WORK) or "").encode())
    late = {state.blob for state in LateFiles(project.db).resolved().values() if state.blob}
    notes = project.db.execute(
        "SELECT value FROM notes WHERE name LIKE 'git %' UNION SELECT state FROM named"
    )
    noted = blobs_named("".join(text for (text,) in notes).encode())
    mirrored = {blob for (blob,) in project.db.execute("SELECT blob FROM git_files WHERE blob != ''")}
    return StatCache(project.db).blobs() | pending | late | noted | mirrored


def drop_passing(project: Project) -> None:
    """Remove the passing copies that nothing holds any more. Hold the project's lock."""
    if names := project.objects.passing.names():
        project.objects.passing.remove(names - in_use(project))


class JournaledBlobs:
    """Reads a project's journals as they grow. Each method reads the lines that came since the last call."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._tails: dict[Path, Tail] = {}
        with project.locked():
            self._secret_names = SecretNames(project.db.load(format.SETTINGS) or Settings())

    def names(self) -> set[str]:
        return {name for line, _ in self._new_lines() for name in blobs_named(line)}

    def worth(self) -> dict[str, Worth]:
        worth: dict[str, Worth] = {}
        is_secret = cache(self._is_secret)
        overwritten, written = set(), set()
        for line, is_ours in self._new_lines():
            for before, after in _REWRITE.findall(line):
                overwritten.add(before.decode())
                written.add(after.decode())
            for name, path, own in _uses(line, is_ours):
                least = Worth(Use.SECRET, own.change) if is_secret(path) else WORTHLESS
                worth[name] = max(own, least, worth.get(name, WORTHLESS))
        for name in overwritten & written & self._project.objects.large.names():
            if worth[name].use is Use.RECORDED:
                worth[name] = worth[name]._replace(use=Use.IN_BETWEEN)
        return worth

    def _is_secret(self, spelled: bytes) -> bool:
        try:
            return json.loads(b'"%s"' % spelled) in self._secret_names
        except ValueError:
            return False

    def _new_lines(self) -> Iterator[tuple[bytes, bool]]:
        """Each line, and whether it tells of our own writes."""
        for journal in (*self._project.journals(), self._project.steps):
            new = self._tails.setdefault(journal.path, Tail(journal.path)).read()
            for line in (*new.lines, new.torn):
                yield line, journal is self._project.steps


def _uses(line: bytes, is_ours: bool) -> Iterator[tuple[str, bytes, Worth]]:
    """A line's blobs, each with its path and worth. A change gives its id and path before its sides."""
    change = 0
    path = b""
    use = Use.RECORDED
    for key in _CHANGE_KEYS.finditer(line):
        if key["id"]:
            change = int(key["id"])
        elif key["path"]:
            path = key["path"]
        elif key["blob"]:
            yield key["blob"].decode(), path, Worth(use, change)
        elif is_ours:
            use = Use.OVERWRITTEN_BY_US if key["side"] in _OVERWRITTEN else Use.WRITTEN_BY_US


def horizon(history: Sequence[tuple[Worth, int]], needed: int, limit: int) -> Worth:
    """The worth up to which these contents must go, given each one's size and the size of all else."""
    room = limit - needed if needed < limit else limit * _LEAST_HISTORY
    left = sum(size for _, size in history)
    last = WORTHLESS
    for worth, size in sorted(history) if left > room else ():
        is_spare = worth.use <= Use.RECORDED and left - size >= room * _LEAVES_FILLED
        if (left <= room and not is_spare) or _is_promised(worth, left, limit):
            break
        last = worth
        left -= size
    return last


def _is_promised(worth: Worth, left: int, limit: int) -> bool:
    """Whether it stays even over the cap, where this much history is left."""
    is_fresh = worth.change / 1e6 > time.time() - _REDO_HOLDS
    if worth.use is Use.OVERWRITTEN_BY_US and is_fresh:
        return True
    return worth.use > Use.RECORDED and left <= limit * _LEAST_HISTORY
