"""Locks between processes. The system frees one when its holder dies."""

from __future__ import annotations

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import filelock

from agent_undo.errors import Fault
from agent_undo.system.files import private_folder

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)


class Busy(Fault):
    pass


class Lock:
    """A lock to keep and take again and again, as making it costs more than taking it."""

    def __init__(self, path: Path) -> None:
        self._folder = path.parent
        self._lock = filelock.FileLock(path, mode=0o600)
        self._is_checked = False

    @contextmanager
    def held(self, timeout: float) -> Iterator[None]:
        private_folder(self._folder)
        if not self._is_checked:
            _check_disk(self._folder)
            self._is_checked = True
        try:
            self._lock.acquire(timeout=max(timeout, 0), poll_interval=0.002)
        except filelock.Timeout:
            raise Busy("Another agent-undo process is using the store.", "Try again in a moment.") from None
        try:
            yield
        finally:
            self._lock.release()


def _check_disk(folder: Path) -> None:
    """Refuse a disk that has no `flock`.

    There, filelock fails, waits, or turns to a marker file that outlives its holder, by its version.
    """
    try:
        with open(os.open(folder / "probe", os.O_RDWR | os.O_CREAT, 0o600), "rb", 0) as probe:
            fcntl.flock(probe, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:  # any other trouble is for the lock itself to meet
        if error.errno in _NO_LOCKS:
            hint = "Set AGENT_UNDO_HOME to a folder on a local disk."
            raise Fault(f"The disk that holds {folder} cannot lock files.", hint) from None


def locked(path: Path, timeout: float) -> AbstractContextManager[None]:
    return Lock(path).held(timeout)


def is_held(path: Path) -> bool:
    try:
        with locked(path, 0):
            return False
    except Busy:
        return True
