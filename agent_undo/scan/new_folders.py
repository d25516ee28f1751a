"""Which new folders are ignored. Each question takes a git process, so a deep tree is asked about ahead."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from agent_undo.store.coverage import Coverage
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import join
from agent_undo.system import files
from agent_undo.system.dataless import is_dataless

_PLAIN_QUESTIONS = 3  # by then the large ignored trees are usually known, and are not looked into
_ENTRIES_AHEAD = 1000


class NewFolders:
    def __init__(self, project: Project, coverage: Coverage, roots: Collection[str]) -> None:
        self._project = project
        self._coverage = coverage
        self._roots = roots
        self._questions = 0
        self._asked: set[str] = set()
        self._ignored: set[str] = set()

    def ignored(self, folders: list[str]) -> set[str]:
        if unasked := [folder for folder in folders if folder not in self._asked]:
            self._questions += 1
            if self._questions > _PLAIN_QUESTIONS:
                ahead = islice(self._entries_below(unasked), _ENTRIES_AHEAD)
                unasked += [path for path, is_folder in ahead if is_folder]
            self._ignored |= self._coverage.ignored(unasked, self._roots)
            self._asked.update(unasked)
        return self._ignored.intersection(folders)

    def _entries_below(self, folders: list[str]) -> Iterator[tuple[str, bool]]:
        """Each path, and whether it is a folder. What cannot be read is left to the scan."""
        waiting = list(folders)
        while waiting:
            folder = waiting.pop()
            location = self._project.locate(folder)
            with suppress(OSError):
                if self._coverage.past_limit(folder, is_folder=True) or is_dataless(os.lstat(location)):
                    continue
                with os.scandir(location) as entries:
                    for entry in entries:
                        path = join(folder, entry.name)
                        is_folder = (
                            entry.is_dir(follow_symlinks=False) and entry.name not in files.VERSION_CONTROL
                        )
                        if is_folder:
                            waiting.append(path)
                        yield path, is_folder
