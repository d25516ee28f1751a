"""Careful reads of the user's files, and private writes of our own."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

from agent_undo.system import processes
from agent_undo.system.copying import open_plain
from agent_undo.system.dataless import DATALESS, is_dataless
from agent_undo.system.spelling import Spelling

TEMP_PREFIX = ".agent-undo-tmp-"
VERSION_CONTROL = frozenset({".git", ".jj"})


def lstat(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def read(path: str, found: os.stat_result, folder: int | None = None) -> bytes:
    """A file's bytes or a link's target. Follows no link, and never waits on a pipe or a download."""
    if is_dataless(found):
        raise OSError(errno.EDEADLK, DATALESS)
    if stat.S_ISLNK(found.st_mode):
        return os.readlink(os.fsencode(path), dir_fd=folder)
    with open_plain(path, folder) as file:
        return file.readall()


def head(path: str, size: int) -> bytes:
    """A regular file's first bytes; none if it cannot be read."""
    with contextlib.suppress(OSError):
        if not is_dataless(os.lstat(path)):
            with open_plain(path) as file:
                return file.read(size)
    return b""


def stamp(found: os.stat_result) -> str:
    """What a move within one disk keeps."""
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns}"


def size_in(stamp: str) -> int:
    return int(stamp.split()[1]) if stamp else 0


def modified_in(stamp: str) -> float:
    return int(stamp.split()[2]) / 1e9 if stamp else 0


def temp_name() -> str:
    return f"{TEMP_PREFIX}{os.urandom(6).hex()}"


def under_version_control(path: str) -> bool:
    return not VERSION_CONTROL.isdisjoint(path.lower().split("/"))


def identity(path: str) -> str:
    """The one name of a path: links among its parents resolved, and spelled as on disk."""
    folder, name = os.path.split(path.rstrip("/"))
    if name in ("", ".", ".."):
        return os.path.realpath(path)
    return Spelling().on_disk(os.path.join(os.path.realpath(folder), name))


def private_folder(path: Path) -> Path:
    """Make the folder, and any missing parent, for the owner alone."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def replace_file(path: Path, data: bytes, mode: int = 0o600) -> None:
    temp = private_folder(path.parent) / temp_name()
    try:
        with open(os.open(temp, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        os.replace(temp, path)
    except BaseException:
        temp.unlink(missing_ok=True)
        raise


def make_durable(paths: Iterable[Path | str]) -> None:
    """Flush these files or folders to the disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def flush_to_the_drive(descriptor: int) -> None:
    """Flush a file past the drive's cache, where macOS's fsync leaves it. That covers earlier syncs too."""
    if sys.platform == "darwin":
        import fcntl

        with contextlib.suppress(OSError):  # not every file system has it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def disk_usage(folder: Path) -> int:
    found = (lstat(f"{parent}/{name}") for parent, _, names in os.walk(folder) for name in names)
    return sum(each.st_size for each in found if each)


def explain(error: OSError) -> str:
    if error.errno in (errno.EROFS, errno.EBUSY, errno.EPERM) and processes.is_sandboxed():
        return f"{processes.SANDBOX} does not allow it"
    return error.strerror.lower() if error.strerror else str(error)
