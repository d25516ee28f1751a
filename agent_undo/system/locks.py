"""Locks between processes. The system frees one when its holder dies."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import filelock

from agent_undo.errors import Fault
from agent_undo.system.files import private_folder


class Busy(Fault):
    pass


class Lock:
    """A lock to keep and take again and again, as making it costs more than taking it."""

    def __init__(self, path: Path) -> None:
        self._folder = path.parent
        self._lock = filelock.FileLock(path, mode=0o600)

    @contextmanager
    def held(self, timeout: float) -> Iterator[None]:
        private_folder(self._folder)
        try:
            self._lock.acquire(timeout=max(timeout, 0), poll_interval=0.002)
        except filelock.Timeout:
            raise Busy("Another agent-undo process is using the store.", "Try again in a moment.") from None
        try:
            yield
        finally:
            self._lock.release()


def locked(path: Path, timeout: float) -> AbstractContextManager[None]:
    return Lock(path).held(timeout)


def is_held(path: Path) -> bool:
    try:
        with locked(path, 0):
            return False
    except Busy:
        return True
