"""The folders that come and go with a transaction's files.

One that is read-only is held open while its files are written, and gets its mode last.
"""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Collection, Iterable
from itertools import islice

from agent_undo.model import Change, Kind, parents
from agent_undo.store.project import Project
from agent_undo.system.spelling import Spelling
from agent_undo.undo import aliases, disk

FINDERS_FILE = ".DS_Store"  # Finder leaves one in each folder that it shows
_OPEN = stat.S_IRWXU


def travelling(writes: Iterable[Change]) -> dict[str, int]:
    """The folders that came, went or changed with these files, and their modes."""
    modes = dict[str, int]()
    own = {}
    for write in writes:
        above = set(parents(write.path)) if write.folders else ()
        modes.update((folder, mode) for folder, mode in write.folders if folder in above)
        if write.after.kind is Kind.FOLDER:
            own[write.path] = write.after.mode
    return {**modes, **own}


def remove_folder(parent: int, name: str) -> None:
    """Remove a folder that holds nothing of the user's."""
    try:
        os.rmdir(name, dir_fd=parent)
    except OSError:
        folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        try:
            with os.scandir(folder) as entries:
                if [entry.name for entry in islice(entries, 2)] != [FINDERS_FILE]:
                    raise
            os.unlink(FINDERS_FILE, dir_fd=folder)
        finally:
            os.close(folder)
        os.rmdir(name, dir_fd=parent)


class Folders:
    def __init__(self, project: Project, writes: Collection[Change]) -> None:
        self._project = project
        self._modes = travelling(writes)
        self._wanted = {write.path for write in writes if write.after.kind is Kind.FOLDER}
        self._ready: set[str] = set()
        self._made: list[str] = []
        self._last_modes: dict[str, int] = {}
        self._to_respell = aliases.folders_of(project, writes)
        self.spelling = Spelling()

    def open_above(self, path: str, make: bool) -> None:
        for folder in reversed(list(parents(path))):
            if folder not in self._ready and (make or folder in self._modes):
                self._open(folder, make)

    def provide(self, path: str, mode: int) -> None:
        """See that a folder is there with this mode, even if it is empty."""
        self._open(path, make=True)
        self._set_mode(path, mode | _OPEN)
        self._last_modes[path] = mode
        self._made = [folder for folder in self._made if folder != path]

    def respell_above(self, path: str) -> None:
        """Give the folders above this file the spelling that its path has."""
        for folder in reversed(list(parents(path))) if self._to_respell else ():
            if present := self._to_respell.pop(folder, None):
                with disk.folder_of(self._project, folder) as parent:
                    old, new = os.path.basename(present), os.path.basename(folder)
                    os.rename(old, new, src_dir_fd=parent, dst_dir_fd=parent)

    def prune_above(self, path: str) -> None:
        """Remove the folders that came with this file, if nothing else is in them."""
        for folder in parents(path):
            if folder not in self._modes or folder in self._wanted or not self._remove(folder):
                return

    def close(self) -> None:
        for folder in reversed(self._made):
            self._remove(folder)  # only if its files failed
        for folder, mode in sorted(self._last_modes.items(), reverse=True):
            if mode != mode | _OPEN:
                with contextlib.suppress(OSError):
                    self._set_mode(folder, mode)

    def close_left_open(self) -> None:
        """Give their modes back to the folders that a killed transaction held open."""
        for folder, mode in self._modes.items():
            now = disk.state_at(self._project, folder, limit=0)[0]
            if now.kind is Kind.FOLDER and now.mode == mode | _OPEN:
                self._last_modes[folder] = mode
        self.close()

    def _open(self, path: str, make: bool) -> None:
        name = os.path.basename(path)
        mode = self._modes.get(path)
        with disk.folder_of(self._project, path) as parent:
            found = disk.find(parent, name)
            if found is None and make:
                os.mkdir(name, 0o777 if mode is None else mode | _OPEN, dir_fd=parent)
                self._made.append(path)
            elif found is None or not stat.S_ISDIR(found.st_mode):
                raise disk.NotAFolder(path, missing=found is None)
            if mode is not None and (found is None or found.st_mode & _OPEN != _OPEN):
                self._last_modes[path] = stat.S_IMODE(found.st_mode) if found else mode
                disk.set_mode(parent, name, self._last_modes[path] | _OPEN)
        self._ready.add(path)

    def _remove(self, path: str) -> bool:
        try:
            with disk.folder_of(self._project, path) as parent:
                remove_folder(parent, os.path.basename(path))
        except OSError:
            return False
        self._ready.clear()  # it may be ready under another spelling
        self._last_modes.pop(path, None)
        return True

    def _set_mode(self, path: str, mode: int) -> None:
        with disk.folder_of(self._project, path) as parent:
            disk.set_mode(parent, os.path.basename(path), mode)
