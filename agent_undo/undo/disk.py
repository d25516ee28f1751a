"""The user's files as they stand now. No link is followed, at the end of a path or on the way."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from agent_undo.model import ABSENT, Kind, State, parents
from agent_undo.scan.reader import signature, state_of
from agent_undo.store.capture import name_at
from agent_undo.store.large_files import name_of_file
from agent_undo.store.objects import MOST_READ, name_of, token_for
from agent_undo.store.project import Project
from agent_undo.system import files, sqlite_files
from agent_undo.system.copying import open_plain
from agent_undo.system.dataless import DATALESS, is_dataless
from agent_undo.system.spelling import Spelling

# O_PATH needs no permission to list the folder.
_AS_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


NO_LIMIT = float("inf")
TOO_LARGE = "it is now too large to store"


class NotAFolder(OSError):
    """One of a path's parents is missing, or is something else."""

    def __init__(self, folder: str, missing: bool) -> None:
        super().__init__(f"{folder} is gone" if missing else f"{folder} is now a link or a file")
        self.folder = folder
        self.missing = missing


def is_impossible(path: str) -> bool:
    return "\0" in path or not {"", ".", ".."}.isdisjoint(path.removeprefix("/").split("/"))


def why_forbidden(project: Project, path: str) -> str:
    """Why this path must not be touched, if so. Journals are files too, so none of their paths is trusted."""
    if is_impossible(path):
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


def read(folder: int, name: str, limit: float = NO_LIMIT) -> tuple[State, bytes]:
    """With no limit, a large file's bytes are only a token."""
    found = find(folder, name)
    if found is None:
        return ABSENT, b""
    if stat.S_ISDIR(found.st_mode):
        return State(Kind.FOLDER, mode=stat.S_IMODE(found.st_mode), stamp=files.stamp(found)), b""
    if not (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
        return State.unknown("it is now a pipe, a socket or a device"), b""
    if found.st_size > limit:
        return State.unknown(TOO_LARGE, files.stamp(found)), b""
    if is_dataless(found):
        return State.unknown(DATALESS), b""
    if limit == NO_LIMIT and found.st_size > MOST_READ:
        with open_plain(name, folder) as file:
            blob = name_of_file(file.fileno())
        data = token_for(blob)
    else:
        data = files.read(name, found, folder)
        blob = name_of(data)
    return replace(state_of(found, blob), stamp=files.stamp(found)), data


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
    project: Project,
    path: str,
    limit: float = NO_LIMIT,
    spelling: Spelling | None = None,
    plain: bool = False,
) -> tuple[State, bytes]:
    """What stands at a path. With a `spelling`, only what is spelled just so counts.

    A database's state is that of its image, unless it is taken as a `plain` file.
    """
    if spelling and spelled(project, path, spelling) != path:
        return ABSENT, b""
    try:
        with folder_of(project, path) as folder:
            state, data = read(folder, os.path.basename(path), limit)
        may_be_one = state.kind is Kind.FILE and data.startswith((sqlite_files.MAGIC, token_for(state.blob)))
        location = project.locate(path)
        if (may_be_one or state.reason == TOO_LARGE) and not plain and sqlite_files.is_database(location):
            found = sqlite_files.lstat(location)
            blob = name_at(project.objects, location) if may_be_one else ""
            state = replace(state, blob=blob, stamp=files.stamp(found) if found else "")
        return state, data
    except NotAFolder:
        return ABSENT, b""
    except OSError as error:
        return State.unknown(f"it cannot be read ({files.explain(error)})"), b""
