"""Locks between processes. The system frees one when its holder dies."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from agent_undo.errors import Fault
from agent_undo.system.files import private_folder


class Busy(Fault):
    pass


@contextmanager
def locked(path: Path, patience: float) -> Iterator[None]:
    private_folder(path.parent)
    lock = filelock.FileLock(path, mode=0o600)
    try:
        lock.acquire(timeout=max(patience, 0), poll_interval=0.002)
    except filelock.Timeout:
        raise Busy("Another agent-undo process is using the store.", "Try again in a moment.") from None
    try:
        yield
    finally:
        lock.release()


def is_held(path: Path) -> bool:
    try:
        with locked(path, 0):
            return False
    except Busy:
        return True
