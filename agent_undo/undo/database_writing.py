"""Writing a SQLite database: through SQLite while anyone may have it open, else as a file."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from agent_undo.model import Change, State
from agent_undo.store.capture import expect_restored, take_in
from agent_undo.store.project import Project
from agent_undo.system import sqlite_files
from agent_undo.system.copying import open_plain
from agent_undo.system.open_files import holder_of
from agent_undo.system.sqlite_files import MAGIC
from agent_undo.undo import disk
from agent_undo.undo.folders import Folders
from agent_undo.undo.writing import ChangedMeanwhile, Writer

_IN_USE_FOR = 5.0  # seconds after its last write


class DatabaseWriter(Writer):
    def __init__(
        self,
        project: Project,
        folders: Folders,
        write: Change,
        temp: str,
        overwrites: Callable[[str, State], None] | None,
    ) -> None:
        """With `overwrites`, rows that came since the plan do not stop it. That is told what they were."""
        super().__init__(project, folders, write, temp)
        self._overwrites = overwrites
        self._location = project.locate(write.path)

    def stage(self) -> None:
        if not self._is_live:
            super().stage()

    def check(self) -> None:
        if not self._is_live and self._now() not in (self.write.before, self.write.after):
            raise ChangedMeanwhile

    def commit(self) -> None:
        if not self._is_live:
            super().commit()
            return
        objects, after = self._project.objects, self.write.after
        # The file stays open to the end, as closing it would drop SQLite's locks.
        with open_plain(self._location) as file, objects.as_file(after.blob) as image:
            expect_restored(objects, after.blob, image)
            sqlite_files.restore(image, self._location, lambda: self._check_rows(file.fileno()))
            self.written = True
            if after.mode != self.write.before.mode:
                os.fchmod(file.fileno(), after.mode)

    @cached_property
    def _is_live(self) -> bool:
        write = self.write
        if not (write.rewrites_file and self._project.objects.head(write.after.blob).startswith(MAGIC)):
            return False
        # An app that opens it for each request may be at it at any moment.
        return sqlite_files.can_take_a_backup(self._location) and (
            self._has_been_written() or self._is_held()
        )

    def _is_held(self) -> bool:
        return bool(holder_of(sqlite_files.files_of(self._location)))

    def _has_been_written(self) -> bool:
        found = sqlite_files.lstat(self._location)
        return (
            self._overwrites is not None and found is not None and time.time() - found.st_mtime < _IN_USE_FOR
        )

    def _check_rows(self, descriptor: int) -> None:
        objects = self._project.objects
        with objects.passing.scratch() as copy:
            sqlite_files.copy_image(descriptor, self._location, copy)
            blob = take_in(objects, copy, objects.passing, is_image=True)
        if blob != self.write.before.blob:
            if not self._overwrites:
                raise ChangedMeanwhile
            self._overwrites(self.write.path, replace(self.write.before, blob=blob))

    def _now(self) -> State:
        return disk.state_at(self._project, self.write.path, spelling=self._folders.spelling)[0]

    def _read_steady(self, folder: int) -> State:
        return self._now()

    def _swap(self, folder: int) -> None:
        # First, since SQLite would replay an old log into the new file.
        for suffix in () if self.write.sets_mode_only else sqlite_files.SIDES:
            if sqlite_files.is_side_file(self._location + suffix):
                with suppress(FileNotFoundError):
                    os.unlink(self._name + suffix, dir_fd=folder)
        super()._swap(folder)
