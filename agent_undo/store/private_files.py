"""Finding and reading a project's private files, as they are and as they were."""

from __future__ import annotations

import math
import os
import re
import stat
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress

from agent_undo.model import parents
from agent_undo.store import telling
from agent_undo.store.coverage import EXCLUDED
from agent_undo.store.objects import Damaged
from agent_undo.store.originals import Original
from agent_undo.store.project import Project
from agent_undo.store.versions import Version, Versions
from agent_undo.system import files

_LARGEST_SECRET = 1 << 20
# Ignored files can be many and large, and most are logs and builds.
_LARGEST_IGNORED = 64 << 10
_MOST_IGNORED_VERSIONS = 200
_MOST_IGNORED_BYTES = 2 << 20
_TEMPLATE = frozenset({"example", "sample", "template", "tmpl", "dist"})
_BETWEEN_WORDS = re.compile(r"[._~#-]+")


def is_template(path: str) -> bool:
    """Whether the name is like `.env.example`."""
    return not _TEMPLATE.isdisjoint(_words_in(path))


def stem_of(path: str) -> str:
    """What `a.py` shares with `a.py.bak`, and `.env` with `.env.example`."""
    return next((word for word in _words_in(path) if word and word not in _TEMPLATE), "")


def _words_in(path: str) -> list[str]:
    return _BETWEEN_WORDS.split(os.path.basename(path).lower())


class PrivateFiles:
    def __init__(self, project: Project, versions: Versions) -> None:
        self._project = project
        self._versions = versions

    def read(self, blob: str) -> bytes:
        """A stored version in comparable form; empty if it is lost, since no reply can show it then."""
        try:
            return telling.comparable(self._project.objects.get(blob))
        except Damaged:
            return b""

    def linked_from(self, paths: Collection[str]) -> set[str]:
        """What these names link to or have linked to, and the known paths below that."""
        targets = set()
        for path in paths:
            folder = os.path.dirname(self._project.locate(path))
            for link in (version for version in self._versions.of(path) if version.is_link):
                if target := os.fsdecode(self.read(link.blob)):
                    targets.add(self._project.key(os.path.realpath(os.path.join(folder, target))))
        if not targets:
            return targets
        return targets | {path for path in self._versions.paths if not targets.isdisjoint(parents(path))}

    def secrets(self, paths: Collection[str], tracked: Collection[str]) -> Iterator[Original]:
        for path in paths:
            stored = [version for version in self._versions.of(path) if not version.is_link]
            seen = {self.read(version.blob)[:_LARGEST_SECRET]: version.since for version in reversed(stored)}
            # The user may have saved it since the last scan, and some files are never stored.
            seen.setdefault(self._from_disk(path, _LARGEST_SECRET), math.inf if stored else 0)
            for data, since in seen.items():
                if data:
                    is_certificate = b"-----BEGIN CERTIFICATE" in data and b"PRIVATE KEY" not in data
                    yield Original(
                        path, since, data, is_secret=not is_certificate, is_tracked=path in tracked
                    )

    def ignored(self, paths: Collection[str], wholly: Collection[str]) -> Iterator[Original]:
        """As many ignored versions as are quick to read. Of the paths in `wholly`, every version counts."""
        likeliest = _likeliest_settings(paths)
        turns = [
            (turn, rank, path, version)
            for rank, path in enumerate(likeliest)
            for turn, version in enumerate(self._ignored_versions(path, path in wholly))
        ]
        room = _MOST_IGNORED_BYTES
        for _, _, path, version in sorted(turns)[:_MOST_IGNORED_VERSIONS]:
            if (plain := self._project.objects.plain_file(version.blob)) and _is_over(
                plain, _LARGEST_IGNORED
            ):
                continue
            data = self.read(version.blob) if version.blob else self._from_disk(path, _LARGEST_IGNORED)
            if 0 < len(data) <= _LARGEST_IGNORED:
                yield Original(path, version.since, data, is_secret=False)
            room -= len(data)
            if room < 0:
                return

    def is_excluded(self, path: str) -> bool:
        row = self._versions.rows.get(path)
        return row is not None and row.state.reason == EXCLUDED

    def _ignored_versions(self, path: str, wholly: bool) -> list[Version]:
        """The newest, then the first, then back from the newest."""
        if self.is_excluded(path):
            return [Version("", 0, ignored=True, is_link=False)]
        if not self._versions.of(path):
            return [Version("", self._written_at(path), ignored=True, is_link=False)]
        versions = [each for each in self._versions.of(path) if (wholly or each.ignored) and not each.is_link]
        return list(dict.fromkeys([*versions[-1:], *versions[:1], *reversed(versions)]))

    def _written_at(self, path: str) -> float:
        """In microseconds, as changes are dated. It tells a build from the source that came before it."""
        try:
            return os.stat(self._project.locate(path)).st_mtime * 1e6
        except OSError:
            return math.inf

    def _from_disk(self, path: str, limit: int) -> bytes:
        row = self._versions.rows.get(path)
        if row and not row.state.known and not self.is_excluded(path):
            return b""  # the scan had its reason not to read it
        with suppress(OSError, ValueError):
            location = os.path.realpath(self._project.locate(path))
            found = os.lstat(location)
            if stat.S_ISREG(found.st_mode) and found.st_size <= limit:
                return telling.comparable(files.read(location, found))
        return b""


def _is_over(location: str, size: int) -> bool:
    found = files.lstat(location)
    return found is None or found.st_size > size


def _likeliest_settings(paths: Collection[str]) -> list[str]:
    """A build makes many files of one kind, while someone's local settings stand alone and near the top."""
    kinds = {path: path.rpartition(".")[2] for path in paths}
    counts = Counter(kinds.values())
    return sorted(paths, key=lambda path: (counts[kinds[path]], path.count("/"), path))[
        :_MOST_IGNORED_VERSIONS
    ]
