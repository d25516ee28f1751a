"""Whether a running program has a file open."""

from __future__ import annotations

import fcntl
import os
import struct
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_LSOF_TIMEOUT = 10
_REMOVED = " (deleted)"


def holder_of(locations: Collection[str]) -> str:
    """Who has one of these files open or locked, in words; empty if nobody does."""
    pid = _by_lsof(locations) if sys.platform == "darwin" else _by_proc(locations)
    if pid:
        return f"process {pid}"
    # A lock shows a process that we cannot see, as in a container.
    return "another process" if any(map(_is_locked, locations)) else ""


def holder_of_removed(location: str) -> str:
    """Who still has open the file that was removed from this path. Only Linux tells."""
    pid = _by_proc([location + _REMOVED]) if sys.platform == "linux" else ""
    return f"process {pid}" if pid else ""


def _by_proc(locations: Collection[str]) -> str:
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):
            for link in Path("/proc", pid, "fd").iterdir():
                with suppress(OSError):
                    if (target := os.readlink(link)) in locations or target.removesuffix(
                        _REMOVED
                    ) in locations:
                        return pid
    return ""


def _by_lsof(locations: Collection[str]) -> str:
    present = list(filter(os.path.exists, locations))
    if present:
        with suppress(OSError, subprocess.TimeoutExpired):
            command = ["/usr/sbin/lsof", "-t", "--", *present]
            found = subprocess.run(command, capture_output=True, text=True, timeout=_LSOF_TIMEOUT)
            return found.stdout.partition("\n")[0]
    return ""


def _is_locked(location: str) -> bool:
    # struct flock, asking about a write lock on the whole file.
    if sys.platform == "darwin":
        layout, fields = "qqihh", (0, 0, 0, fcntl.F_WRLCK, os.SEEK_SET)
    else:
        layout, fields = "hhqqi4x", (fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)
    question = struct.pack(layout, *fields)
    try:
        with open(os.open(location, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            answer = struct.unpack(layout, fcntl.fcntl(file, fcntl.F_GETLK, question))
    except OSError:
        return False
    return bool(answer[3 if sys.platform == "darwin" else 0] != fcntl.F_UNLCK)
