"""The copy of a git folder, file by file, from which it or its objects can come back."""

from __future__ import annotations

import json
import os
import re
import stat
import time
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from agent_undo.model import Kind, State, parents
from agent_undo.store import format, forms
from agent_undo.store.capture import capture
from agent_undo.store.objects import Damaged, Objects
from agent_undo.store.project import Project
from agent_undo.system import files
from agent_undo.system.dataless import is_dataless

_FOLDER = "folder"
_IMMUTABLE = re.compile(r"objects/(?:[0-9a-f]{2}/|pack/pack-)")
_BULK = ("objects", "modules", "lfs", "annex")
_IN_GIT = 256 << 10  # bytes; a larger file is kept as a plain one
_COLUMNS = "signature, size, mode, blob, gone"


class Copy(NamedTuple):
    signature: str
    size: int
    mode: int  # with the file's type
    blob: str = ""
    gone: bool = False  # an object that git has pruned, and that a record may yet need

    @property
    def is_due(self) -> bool:
        return not (self.blob or self.gone or self.signature == _FOLDER)


Manifest = list[tuple[str, int, str]]  # each path within the folder, its mode and its blob


class Mirror:
    """Hold the project's lock for all but `read`."""

    def __init__(self, project: Project, tree: str) -> None:
        self._project = project
        self._key = os.fsencode(tree)

    @cached_property
    def copies(self) -> dict[str, Copy]:
        rows = self._project.db.execute(
            f"SELECT name, {_COLUMNS} FROM git_files WHERE tree = ?", (self._key,)
        )
        return {os.fsdecode(name): Copy(*rest) for name, *rest in rows}

    @property
    def due(self) -> dict[str, Copy]:
        """The files that are yet to be stored, the smallest first."""
        due = ((name, copy) for name, copy in self.copies.items() if copy.is_due)
        return dict(sorted(due, key=lambda item: item[1].size))

    def is_of(self, folder: str, within: str = "") -> bool:
        """Whether any file is still the very one that was copied. A new folder may get the old inode."""
        inside = ((name, copy) for name, copy in self.copies.items() if name.startswith(within))
        known = [(name, copy) for name, copy in inside if copy.signature != _FOLDER]
        return not known or any(_signature(f"{folder}/{name}") == copy.signature for name, copy in known)

    def survey(self, folder: str, room: float) -> bool:
        """Note what the folder holds now. If that is over `room` bytes, leave out the bulk and say False."""
        found = self._walk(folder, room) if room else None
        fits = found is not None
        if found is None:
            found = self._walk(folder, None) or {}
        for name, copy in self.copies.items():
            if name not in found and fits and copy.blob and _IMMUTABLE.match(name):
                found[name] = copy._replace(gone=True)
        going = [(self._key, os.fsencode(name)) for name in self.copies.keys() - found.keys()]
        self._project.db.execute_many("DELETE FROM git_files WHERE tree = ? AND name = ?", going)
        self._put({name: copy for name, copy in found.items() if self.copies.get(name) != copy})
        self.copies = found
        return fits

    def read(self, folder: str, due: dict[str, Copy], deadline: float, passing: bool) -> dict[str, Copy]:
        """Store these files, as far as there is time."""
        objects = self._project.objects
        stored = {}
        with objects.batch(0 if passing else len(due)) as put:
            for name, copy in due.items():
                location = f"{folder}/{name}"
                if time.monotonic() > deadline:
                    break
                with suppress(OSError):  # it stays due
                    if stat.S_ISREG(copy.mode) and (passing or copy.size > _IN_GIT):
                        into = objects.passing if passing else objects.large
                        blob = capture(objects, location, into, deadline)
                    else:
                        blob = put(files.read(location, os.lstat(location)))
                    stored[name] = copy._replace(blob=blob)
        return stored

    def note(self, stored: dict[str, Copy]) -> None:
        """Take in what `read` gave, where no survey has come between."""
        fresh = {
            name: copy for name, copy in stored.items() if self.copies.get(name) == copy._replace(blob="")
        }
        self._put(fresh)
        self.copies.update(fresh)

    def manifest(self, within: str = "", with_gone: bool = False) -> Manifest:
        chosen = ((name, copy) for name, copy in sorted(self.copies.items()) if name.startswith(within))
        return [
            (name[len(within) :], copy.mode, copy.blob)
            for name, copy in chosen
            if (with_gone or not copy.gone) and not copy.is_due
        ]

    def forget(self) -> None:
        self._project.db.execute("DELETE FROM git_files WHERE tree = ?", (self._key,))
        self.copies = {}

    def _put(self, copies: dict[str, Copy]) -> None:
        rows = [(self._key, os.fsencode(name), *copy) for name, copy in copies.items()]
        query = f"INSERT OR REPLACE INTO git_files (tree, name, {_COLUMNS}) VALUES (?,?,?,?,?,?,?)"
        self._project.db.execute_many(query, rows)

    def _walk(self, folder: str, room: float | None) -> dict[str, Copy] | None:
        """None if it is over `room`. With none given, it leaves out the bulk."""
        found: dict[str, Copy] = {}
        size = 0
        queue = [""]
        while queue:
            inner = queue.pop()
            with suppress(OSError):
                for name in (inner + each for each in os.listdir(f"{folder}/{inner}")):
                    if (room is not None or name not in _BULK) and (copy := self._look(folder, name)):
                        found[name] = copy
                        size += copy.size
                        if copy.signature == _FOLDER:
                            queue.append(f"{name}/")
            if room is not None and size > room:
                return None
        return found

    def _look(self, folder: str, name: str) -> Copy | None:
        known = self.copies.get(name)
        if known and _IMMUTABLE.match(name):
            return known._replace(gone=False)
        found = files.lstat(f"{folder}/{name}")
        if not found or name.endswith(".lock") or "/tmp_" in name or is_dataless(found):
            return None
        if stat.S_ISDIR(found.st_mode):
            return Copy(_FOLDER, 0, found.st_mode)
        if not (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
            return None
        copy = Copy(files.stamp(found), found.st_size, found.st_mode)
        return known if known and known._replace(blob="") == copy else copy


def _signature(location: str) -> str:
    found = files.lstat(location)
    return files.stamp(found) if found else ""


def size_of(project: Project, but: str | None = None) -> int:
    """The bytes of all mirrors, or of all but one work tree's."""
    query = "SELECT total(size) FROM git_files WHERE NOT gone AND tree IS NOT ?"
    return int(project.db.execute(query, (None if but is None else os.fsencode(but),)).fetchone()[0])


def forget_pruned(project: Project) -> None:
    project.db.execute("DELETE FROM git_files WHERE gone")


def forget_all(project: Project) -> bool:
    """Let go of every mirror until the next look. True if there was any."""
    project.db.drop(format.REPOSITORIES)
    return project.db.execute("DELETE FROM git_files").rowcount > 0


def state_of(objects: Objects, manifest: Manifest, value: str, *more: str) -> State:
    """A state that holds a manifest first, then `more`, and then the manifest's files."""
    blobs = (
        objects.put(json.dumps(manifest).encode()),
        *more,
        *sorted({blob for _, _, blob in manifest} - {""}),
    )
    return State(Kind.GIT, value=value, holds=blobs)


def manifest_of(objects: Objects, state: State) -> Manifest:
    """Raises Damaged, also for a path that leads out of the folder: journals are files too."""
    try:
        manifest = [
            (str(name), int(mode), str(blob)) for name, mode, blob in json.loads(objects.get(state.holds[0]))
        ]
    except forms.DAMAGE:
        raise Damaged from None
    links = {name for name, mode, _ in manifest if stat.S_ISLNK(mode)}
    for name, _, _ in manifest:
        if name.startswith("/") or ".." in name.split("/") or not links.isdisjoint(parents(name)):
            raise Damaged
    return manifest


def write_out(objects: Objects, manifest: Manifest, target: str, to_read: bool = False) -> None:
    """Make a new folder of a manifest, or a file if that is all it names.

    One that is only `to_read` links to our large files in place of copying them.
    """
    for name, mode, blob in manifest:
        path = os.path.normpath(f"{target}/{name}")
        os.makedirs(path if stat.S_ISDIR(mode) else os.path.dirname(path), exist_ok=True)
        if stat.S_ISLNK(mode):
            os.symlink(objects.get(blob), os.fsencode(path))
        elif to_read and _IMMUTABLE.match(name) and (plain := objects.plain_file(blob)):
            os.symlink(plain, path)
        elif blob:
            objects.copy_out(blob, path)
            os.chmod(path, stat.S_IMODE(mode))
