"""Copying a file of any size in little memory, by sharing its blocks where the disk can."""

from __future__ import annotations

import errno
import fcntl
import io
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from agent_undo.system import darwin

CHUNK = 1 << 20
NO_DEADLINE = float("inf")
NO_TIME = "there was no time to store it"
_FICLONE = 0x40049409  # from <linux/fs.h>


class OutOfTime(OSError):
    def __init__(self) -> None:
        super().__init__(NO_TIME)


def open_plain(path: str, folder: int | None = None) -> io.FileIO:
    """Open a regular file. It follows no link, and never waits on a pipe."""
    file = io.FileIO(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder))
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(errno.EINVAL, "not a regular file")
    return file


def create(path: str, folder: int | None = None) -> io.BufferedWriter:
    """Open a new file, for its owner alone."""
    return open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb")


def chunks(source: int, deadline: float = NO_DEADLINE) -> Iterator[bytes]:
    """An open file's bytes, as far as it reached when this began. `deadline` is on the monotonic clock."""
    size = os.fstat(source).st_size
    for offset in range(0, size, CHUNK):
        if time.monotonic() > deadline:
            raise OutOfTime
        yield os.pread(source, min(CHUNK, size - offset), offset)


def copy(source: int, target: str, deadline: float = NO_DEADLINE, folder: int | None = None) -> None:
    """Make a new file, for its owner alone, with the bytes of an open one."""
    if sys.platform == "darwin" and darwin.clone(source, target, folder):
        os.chmod(target, 0o600, dir_fd=folder)
        return
    with create(target, folder) as file:
        if not _clone(source, file.fileno()):
            file.writelines(chunks(source, deadline))


def _clone(source: int, target: int) -> bool:
    with suppress(OSError):
        return sys.platform == "linux" and fcntl.ioctl(target, _FICLONE, source) == 0
    return False
