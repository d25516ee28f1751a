"""The user's files as they stand now. No link is followed, at the end of a path or on the way."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager

from agent_undo.model import ABSENT, Kind, State, parents
from agent_undo.scan.reader import signature, state_of
from agent_undo.store.objects import name_of
from agent_undo.store.project import Project
from agent_undo.system import files
from agent_undo.system.dataless import DATALESS, is_dataless
from agent_undo.system.spelling import Spelling

# O_PATH needs no permission to list the folder.
_AS_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


class NotAFolder(OSError):
    """One of a path's parents is missing, or is something else."""

    def __init__(self, folder: str, missing: bool) -> None:
        super().__init__(f"{folder} is gone" if missing else f"{folder} is now a link or a file")
        self.folder = folder
        self.missing = missing


def why_forbidden(project: Project, path: str) -> str:
    """Why this path must not be touched, if so. Journals are files too, so none of their paths is trusted."""
    names = path.removeprefix("/").split("/")
    if "\0" in path or not {"", ".", ".."}.isdisjoint(names):
        return "the journal names an impossible path"
    inside = project.key(project.locate(path))
    return "agent-undo never writes under .git or .jj" if files.under_version_control(inside) else ""


@contextmanager
def folder_of(project: Project, path: str) -> Iterator[int]:
    """The open folder that holds this path."""
    descriptor = os.open("/" if path.startswith("/") else project.root, _AS_FOLDER)
    try:
        for folder in reversed(list(parents(path))):
            try:
                inner = os.open(os.path.basename(folder), _AS_FOLDER, dir_fd=descriptor)
            except PermissionError:
                raise
            except OSError as error:
                raise NotAFolder(folder, isinstance(error, FileNotFoundError)) from None
            os.close(descriptor)
            descriptor = inner
        yield descriptor
    finally:
        os.close(descriptor)


def find(folder: int, name: str) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None


def read(folder: int, name: str, limit: float = float("inf")) -> tuple[State, bytes]:
    found = find(folder, name)
    if found is None:
        return ABSENT, b""
    if stat.S_ISDIR(found.st_mode):
        return State(Kind.FOLDER, mode=stat.S_IMODE(found.st_mode)), b""
    if not (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
        return State.unknown("it is now a pipe, a socket or a device"), b""
    if found.st_size > limit:
        return State.unknown("it is now too large to store"), b""
    if is_dataless(found):
        return State.unknown(DATALESS), b""
    data = files.read(name, found, folder)
    return state_of(found, name_of(data)), data


def read_steady(folder: int, name: str) -> State:
    """A file's state; unknown if it was written to, or replaced, while it was being read."""
    first = find(folder, name)
    state = read(folder, name)[0]
    second = find(folder, name)
    steady = (first and signature(first)) == (second and signature(second))
    return state if steady else State.unknown("it is being written")


def set_mode(folder: int, name: str, mode: int) -> None:
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        os.fchmod(descriptor, mode)
    finally:
        os.close(descriptor)


def spelled(project: Project, path: str, spelling: Spelling) -> str:
    """The path as the disk has it. Where that differs, what stands there is another path's."""
    return project.key(spelling.on_disk(project.locate(path)))


def state_at(
    project: Project, path: str, limit: float = float("inf"), spelling: Spelling | None = None
) -> tuple[State, bytes]:
    """What stands at a path. With a `spelling`, only what is spelled just so counts."""
    if spelling and spelled(project, path, spelling) != path:
        return ABSENT, b""
    try:
        with folder_of(project, path) as folder:
            return read(folder, os.path.basename(path), limit)
    except NotAFolder:
        return ABSENT, b""
    except OSError as error:
        return State.unknown(f"it cannot be read ({files.explain(error)})"), b""
