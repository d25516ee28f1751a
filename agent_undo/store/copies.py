"""Whether a text came from a private file, or the private file took it from ordinary source."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property, lru_cache

from agent_undo.store import telling
from agent_undo.store.coverage import Coverage
from agent_undo.store.originals import Original, Originals, Pieces
from agent_undo.store.private_files import PrivateFiles, is_template, stem_of
from agent_undo.store.project import Project
from agent_undo.store.versions import Versions
from agent_undo.system import git


class Copies:
    def __init__(
        self,
        project: Project,
        coverage: Coverage,
        versions: Versions,
        originals: Iterable[Original],
        ignored_blobs: Mapping[str, str],
    ) -> None:
        """`ignored_blobs` gives a path for every ignored version, read or not, to know exact copies by."""
        self._project = project
        self._coverage = coverage
        self._versions = versions
        self._originals = Originals(originals)
        self._ignored_blobs = ignored_blobs
        self._read = lru_cache(maxsize=64)(PrivateFiles(project, versions).read)
        self._lines = lru_cache(maxsize=64)(lambda blob: telling.lines_of(self._read(blob)))
        self._committed = cache(self._read_committed)
        self._is_tracked = cache(self._ask_if_tracked)
        self._committed_pieces: set[bytes] = set()
        self._verdicts: dict[tuple[str, frozenset[str]], bool] = {}

    def is_copy(self, blob: str, names: frozenset[str], data: bytes | None = None) -> bool:
        """Whether a version of the file with these names holds private text. `data` is for one not stored."""
        if not (self._originals or blob in self._ignored_blobs):
            return False
        if (blob, names) not in self._verdicts:
            data = self._read(blob) if data is None else telling.comparable(data)
            found = self._originals.in_file(data)
            if path := self._ignored_blobs.get(blob):
                since = next((each.since for each in self._versions.of(path) if each.blob == blob), 0)
                found.update(Originals([Original(path, since, data, is_secret=False)]).in_file(data))
            # A file's own versions are judged by its names.
            found = {original: pieces for original, pieces in found.items() if original.path not in names}
            is_copy = self._any_is_private(found, names)
            if is_copy and not any(original.is_secret for original in found):
                # It may be the twin of a source file that a build took in.
                is_copy = self._any_is_private(found, names.union(self._twins(blob)))
            self._verdicts[blob, names] = is_copy
        return self._verdicts[blob, names]

    def is_quoted_in(self, prose: str) -> bool:
        found = self._originals.in_prose(prose.encode(errors="replace")) if self._originals else {}
        return self._any_is_private(found, frozenset())

    def _any_is_private(self, found: Mapping[Original, Pieces], names: frozenset[str]) -> bool:
        return any(self._first_in(original, pieces, names) for original, pieces in found.items())

    def _twins(self, blob: str) -> set[str]:
        return self._versions.holders(blob) - self._originals.paths

    def _first_in(self, original: Original, pieces: Pieces, names: frozenset[str]) -> Pieces:
        """The pieces that are the original's own, as no ordinary file is known to have had them first."""
        namesakes = [path for path in self._by_stem[stem_of(original.path)] if path != original.path]
        earlier = list(filter(is_template, namesakes)) if original.is_secret else [*names, *namesakes]
        for path in earlier:
            scrubbed = self._scrubbed_from(path, pieces) if original.is_secret else Pieces()
            pieces = scrubbed | self._not_earlier_in(path, original, pieces)
        for path in dict.fromkeys([*names, *earlier]):
            pieces = self._not_committed_in(path, pieces)
        return pieces

    def _scrubbed_from(self, template: str, pieces: Pieces) -> Pieces:
        """The keys that a template does not hold now. If it once did, that was by mistake."""
        keys = frozenset(each for each in pieces if any(map(telling.looks_random, telling.credentials(each))))
        for version in self._versions.of(template)[-1:]:
            keys -= self._held_by(version.blob, keys, anywhere=True)
        return keys

    def _not_earlier_in(self, path: str, original: Original, pieces: Pieces) -> Pieces:
        for version in reversed(self._versions.of(path)) if pieces else ():
            if version.ignored and not original.is_secret:
                continue
            if version.since < original.since and (version.since or not original.is_secret):
                pieces -= self._held_by(version.blob, pieces, original.is_secret)
            elif version.since == original.since and self._may_be_built_from(path, original):
                held = self._held_by(version.blob, pieces, anywhere=False)
                pieces -= {line for line in held if not any(telling.credentials(line))}
            if not pieces:
                break
        return pieces

    def _may_be_built_from(self, path: str, original: Original) -> bool:
        """For two files that were first seen together, whether the private one is likely the copy."""
        if original.is_secret:
            return False
        is_backup = os.path.basename(original.path).startswith(os.path.basename(path))
        return bool(original.since) or is_backup or self._is_tracked(path)

    def _not_committed_in(self, path: str, pieces: Pieces) -> Pieces:
        """A commit counts only for what the file held from the start: a copy can be committed too."""
        versions = self._versions.of(path) if pieces else []
        if not versions or versions[0].since or versions[0].ignored:
            return pieces
        held = self._held_by(versions[0].blob, pieces, anywhere=True)
        if unknown := held - self._committed_pieces:
            self._committed_pieces |= _held(self._committed(path), unknown)
        return pieces - (held & self._committed_pieces)

    def _held_by(self, blob: str, pieces: Pieces, anywhere: bool) -> Pieces:
        lines = pieces & self._lines(blob)
        return lines | _held(self._read(blob), pieces - lines) if anywhere else lines

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        by_stem = defaultdict(list)
        for path in sorted(self._versions.paths):
            by_stem[stem_of(path)].append(path)
        return by_stem

    def _read_committed(self, path: str) -> bytes:
        return b"" if path.startswith("/") else telling.comparable(git.committed(self._project.root, path))

    def _ask_if_tracked(self, path: str) -> bool:
        with suppress(git.GitFailed):
            return bool(self._coverage.tracked([path]))
        return False


def _held(data: bytes, pieces: Collection[bytes]) -> Pieces:
    return frozenset(piece for piece in pieces if piece in data)
