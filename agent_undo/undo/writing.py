"""Replacing one path atomically. Only the transaction uses this."""

from __future__ import annotations

import contextlib
import errno
import os
from dataclasses import replace

from agent_undo.model import ABSENT, Change, Kind, State
from agent_undo.store.project import Project
from agent_undo.system import files, sqlite_files
from agent_undo.system.copying import open_plain
from agent_undo.system.files import TEMP_PREFIX
from agent_undo.system.sqlite_files import SIDES
from agent_undo.undo import disk
from agent_undo.undo.folders import Folders, remove_folder


class ChangedMeanwhile(OSError):
    def __init__(self) -> None:
        super().__init__("it was saved while the undo was under way")


def temp_prefix(step: int) -> str:
    return f"{TEMP_PREFIX}{step:x}-"


class Writer:
    """Writes a file, a link or a folder. Its subclasses write what takes more than a rename."""

    def __init__(self, project: Project, folders: Folders, write: Change, temp: str) -> None:
        self._project = project
        self._folders = folders
        self.write = write
        self._temp = temp
        self._name = os.path.basename(write.path)
        self._staged = self.written = False

    def stage(self) -> None:
        """Put the new contents beside the old. If a file has their folder's place yet, `commit` does it."""
        with contextlib.suppress(disk.NotAFolder):
            self._prepare()

    def check(self) -> None:
        now = disk.state_at(self._project, self.write.path, spelling=self._folders.spelling, plain=True)[0]
        if now.kind is not Kind.FOLDER and now not in (self.write.before, self.write.after):
            raise ChangedMeanwhile

    def commit(self) -> None:
        write = self.write
        self._prepare()
        if write.after.kind is Kind.FOLDER and not write.before.blob:
            self._folders.provide(write.path, write.after.mode)
            self.written = True
            return
        with disk.folder_of(self._project, write.path) as folder:
            # Last of all, after every wait. A save between this and the rename is the one that can be lost.
            now = self._read_steady(folder)
            if now == write.before or now.kind is write.before.kind is Kind.FOLDER:
                self._swap(folder)
                self.written = True
            elif now != write.after:
                raise ChangedMeanwhile
        if write.after.absent:
            self._folders.prune_above(write.path)
        else:
            self._folders.respell_above(write.path)

    def _read_steady(self, folder: int) -> State:
        return disk.read_steady(folder, self._name)

    def _prepare(self) -> None:
        self._folders.open_above(self.write.path, make=not self.write.after.absent)
        if self.write.after.blob and not (self._staged or self.write.sets_mode_only):
            with disk.folder_of(self._project, self.write.path) as folder:
                self._stage(folder)

    def clean_up(self) -> None:
        if self._staged:
            with contextlib.suppress(OSError), disk.folder_of(self._project, self.write.path) as folder:
                os.unlink(self._temp, dir_fd=folder)

    def _stage(self, folder: int) -> None:
        after = self.write.after
        self._staged = True
        if after.kind is Kind.LINK:
            os.symlink(self._project.objects.get(after.blob), os.fsencode(self._temp), dir_fd=folder)
            return
        self._project.objects.copy_out(after.blob, self._temp, folder)
        with open_plain(self._temp, folder) as file:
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
        before = self.write.before
        after = self.write.after
        name = self._name
        if self.write.sets_mode_only:
            disk.set_mode(folder, name, after.mode)  # in place, so that its times and hard links stay
            return
        if before.blob and after.blob:
            os.replace(self._temp, name, src_dir_fd=folder, dst_dir_fd=folder)
            self._staged = False
            return
        if before.blob:
            os.unlink(name, dir_fd=folder)
        elif before.kind is Kind.FOLDER:
            remove_folder(folder, name)
        if after.blob:
            self._create(folder)
        elif after.kind is Kind.FOLDER:
            self._folders.provide(self.write.path, after.mode)

    def _create(self, folder: int) -> None:
        """Put a new file in place by a link. Unlike a rename, that fails if someone has just made it."""
        try:
            os.link(self._temp, self._name, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
        except FileExistsError:
            raise ChangedMeanwhile from None
        except (OSError, NotImplementedError) as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EIO):
                raise
            os.rename(self._temp, self._name, src_dir_fd=folder, dst_dir_fd=folder)  # no hard links here


class Mover(Writer):
    """Renames to this path what is known only by its stamp."""

    def __init__(self, project: Project, folders: Folders, write: Change, source: str) -> None:
        super().__init__(project, folders, write, temp="")
        self._source = source

    def commit(self) -> None:
        self._prepare()
        name = os.path.basename(self._source)
        with (
            disk.folder_of(self._project, self._source) as old,
            disk.folder_of(self._project, self.write.path) as new,
        ):
            source = self._project.locate(self._source)
            found = sqlite_files.lstat(source)
            sides = [
                suffix
                for suffix in SIDES
                if sqlite_files.is_database(source) and disk.find(old, name + suffix)
            ]
            if (
                not found
                or files.stamp(found) != self.write.after.stamp
                or self._read_steady(new) != self.write.before
            ):
                raise ChangedMeanwhile
            for suffix in ("", *sides):
                os.rename(name + suffix, self._name + suffix, src_dir_fd=old, dst_dir_fd=new)
        self.written = True


class Vacater(Writer):
    """Tends the path that a `Mover` has emptied. It never removes what is not stored."""

    def __init__(self, project: Project, folders: Folders, write: Change, temp: str) -> None:
        super().__init__(project, folders, replace(write, before=ABSENT), temp)

    def check(self) -> None:
        pass
