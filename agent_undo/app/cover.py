"""What of a project could come back and what could not, for `doctor`."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from agent_undo.model import ABSENT, GitItem, GitKind, Kind, top_of
from agent_undo.scan.repositories import Repositories
from agent_undo.store import rebuildable
from agent_undo.store.format import ROOTS, FolderSkip
from agent_undo.store.mirror import Mirror
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import FOLDER, Row, StatCache
from agent_undo.system.settings import Settings

_MOST_WEIGHED = 200_000  # paths in the folders that are left out
_MOST_NAMES = 20
_OFF = "{} is off"


@dataclass(frozen=True)
class Cover:
    what: str  # files, data or repository
    paths: tuple[str, ...]  # the largest; none for the project's own files
    files: int
    size: int
    reason: str = ""  # why it is not covered
    is_more: bool = False  # there was too much to add it all up


def cover_of(project: Project, settings: Settings) -> Iterator[Cover]:
    with project.locked():
        rows = StatCache(project.db).everything()
        repositories = Repositories(project, settings)
        roots = project.db.load(ROOTS) or {}
        mirrors = [
            (tree, Mirror(project, tree).copies, repositories.why_unsaved(tree))
            for tree in repositories.known
        ]
    groups: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
    for path, row in rows.items():
        if row.state.kind is not Kind.FOLDER and path not in roots:
            groups["data" if row.ignored else "files", row.state.reason][path] = row
    weigher = _Weigher(project)
    for (what, reason), own in sorted(
        groups.items(), key=lambda item: (bool(item[0][1]), item[0][0] != "files")
    ):
        if reason == FolderSkip.IGNORED.value:
            reason = rebuildable.REASON if settings.save_ignored else _OFF.format("save_ignored")
        yield weigher.cover(what, own, reason)
    for tree, copies, reason in mirrors:
        path = GitItem(tree, GitKind.REPOSITORY).path
        if reason:
            yield weigher.cover("repository", {path: Row(ABSENT, FOLDER)}, reason)
        elif kept := [copy.size for copy in copies.values() if copy.blob and not copy.gone]:
            yield Cover("repository", (path,), len(kept), sum(kept))
    if not settings.save_git and os.path.isdir(f"{project.root}/.git"):
        yield weigher.cover("repository", {".git": Row(ABSENT, FOLDER)}, _OFF.format("save_git"))


class _Weigher:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._room = _MOST_WEIGHED

    def cover(self, what: str, rows: dict[str, Row], reason: str) -> Cover:
        sizes = Counter[str]()
        files = 0
        for path, row in rows.items():
            own = self._sizes_within(path) if row.is_folder else [row.size]
            sizes[path if reason else top_of(path)] += sum(own)
            files += len(own)
        names = [] if what == "files" and not reason else [path for path, _ in sizes.most_common(_MOST_NAMES)]
        is_more = not self._room and any(row.is_folder for row in rows.values())
        return Cover(what, tuple(names), files, sum(sizes.values()), reason, is_more)

    def _sizes_within(self, path: str) -> list[int]:
        walk = os.walk(self._project.locate(path))
        locations = list(
            islice((f"{folder}/{name}" for folder, _, names in walk for name in names), self._room)
        )
        self._room -= len(locations)
        sizes = []
        for location in locations:
            with suppress(OSError):
                sizes.append(os.lstat(location).st_size)
        return sizes
