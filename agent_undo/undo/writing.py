"""Replacing one path atomically. Only the transaction uses this."""

from __future__ import annotations

import contextlib
import errno
import os

from agent_undo.model import Change, Kind, parents
from agent_undo.store.project import Project
from agent_undo.system.files import TEMP_PREFIX
from agent_undo.undo import disk


class ChangedMeanwhile(OSError):
    def __init__(self) -> None:
        super().__init__("it was saved while the undo was under way")


def temp_prefix(step: int) -> str:
    return f"{TEMP_PREFIX}{step:x}-"


class Writer:
    def __init__(self, project: Project, write: Change, temp: str) -> None:
        self._project, self.write, self._temp = project, write, temp
        self._name = os.path.basename(write.path)
        self._staged = False

    def stage(self) -> None:
        """Put the new contents beside the old. If their folder has yet to be made, `commit` does it."""
        with contextlib.suppress(disk.NotAFolder), disk.folder_of(self._project, self.write.path) as folder:
            self._stage(folder)

    def check(self) -> None:
        now = disk.state_at(self._project, self.write.path)[0]
        if now.kind is not Kind.FOLDER and now not in (self.write.before, self.write.after):
            raise ChangedMeanwhile

    def commit(self) -> None:
        write = self.write
        made = [] if write.after.absent else self._make_parents()
        with disk.folder_of(self._project, write.path) as folder:
            self._stage(folder)
            # Last of all, after every wait. A save between this and the rename is the one that can be lost.
            now = disk.read(folder, self._name)[0]
            if now == write.before:
                self._swap(folder)
            elif now != write.after:
                raise ChangedMeanwhile
        for path, mode in made:
            self._set_folder_mode(path, mode)
        if write.after.absent:
            self._prune()

    def clean_up(self) -> None:
        if self._staged:
            with contextlib.suppress(OSError), disk.folder_of(self._project, self.write.path) as folder:
                os.unlink(self._temp, dir_fd=folder)

    def _stage(self, folder: int) -> None:
        after = self.write.after
        if self._staged or not after.blob:
            return
        data, self._staged = self._project.objects.get(after.blob), True
        if after.kind is Kind.LINK:
            os.symlink(data, os.fsencode(self._temp), dir_fd=folder)
            return
        with open(
            os.open(self._temp, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb"
        ) as file:
            file.write(data)
            file.flush()
            if self.write.before.kind is Kind.FILE:
                self._copy_attributes(folder, file.fileno())
            os.fchmod(file.fileno(), after.mode)
            os.fsync(file.fileno())

    def _copy_attributes(self, folder: int, new: int) -> None:
        """The owner, the group, ACLs and labels, as far as we may."""
        with contextlib.suppress(OSError):
            old = os.open(self._name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
            try:
                found = os.fstat(old)
                os.fchown(new, found.st_uid if os.geteuid() == 0 else -1, found.st_gid)
                for name in os.listxattr(old) if hasattr(os, "listxattr") else ():
                    os.setxattr(new, name, os.getxattr(old, name))
            finally:
                os.close(old)

    def _swap(self, folder: int) -> None:
        before, after, name = self.write.before, self.write.after, self._name
        if before.blob and after.blob:
            os.replace(self._temp, name, src_dir_fd=folder, dst_dir_fd=folder)
            self._staged = False
            return
        if before.blob:
            os.unlink(name, dir_fd=folder)
        elif before.kind is Kind.FOLDER and after.kind is not Kind.FOLDER:
            os.rmdir(name, dir_fd=folder)
        if after.blob:
            self._create(folder)
        elif after.kind is Kind.FOLDER:
            if before.kind is not Kind.FOLDER:
                os.mkdir(name, 0o700, dir_fd=folder)
            self._set_folder_mode(self.write.path, after.mode)

    def _create(self, folder: int) -> None:
        """Unlike a rename, a link fails if someone has just made the file."""
        try:
            os.link(self._temp, self._name, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
        except FileExistsError:
            raise ChangedMeanwhile from None
        except (OSError, NotImplementedError) as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EIO):
                raise
            os.rename(self._temp, self._name, src_dir_fd=folder, dst_dir_fd=folder)  # no hard links here

    def _make_parents(self) -> list[tuple[str, int]]:
        """Returns the recorded modes, to be set once the file is in."""
        modes, made = dict(self.write.folders), list[tuple[str, int]]()
        for path in reversed(list(parents(self.write.path))):
            with disk.folder_of(self._project, path) as folder:
                if disk.find(folder, os.path.basename(path)) is None:
                    os.mkdir(os.path.basename(path), 0o700 if path in modes else 0o777, dir_fd=folder)
                    if path in modes:
                        made.insert(0, (path, modes[path] | 0o700))  # or its other files could not follow
        return made

    def _set_folder_mode(self, path: str, mode: int) -> None:
        with disk.folder_of(self._project, path) as parent:
            flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
            folder = os.open(os.path.basename(path), flags, dir_fd=parent)
        try:
            os.fchmod(folder, mode)
        finally:
            os.close(folder)

    def _prune(self) -> None:
        """Folders that came with the file go with it, if nothing else is in them."""
        came_with_it = dict(self.write.folders)
        with contextlib.suppress(OSError):
            for path in (path for path in parents(self.write.path) if path in came_with_it):
                with disk.folder_of(self._project, path) as folder:
                    os.rmdir(os.path.basename(path), dir_fd=folder)
