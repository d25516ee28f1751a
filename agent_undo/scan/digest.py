"""One number for all that `lstat` says of a folder's entries, and the worker process that checks it."""

from __future__ import annotations

import marshal
import os
import sys
import zlib
from collections.abc import Iterable
from operator import attrgetter

from agent_undo.system.dataless import HAS_FLAGS, is_evicted
from agent_undo.system.files import VERSION_CONTROL

_STAMPS = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode", *["st_flags"] * HAS_FLAGS)
_UNSEEN = frozenset(map(os.fsencode, VERSION_CONTROL))


def folder_digest(names: bytes, entries: Iterable[os.stat_result]) -> int:
    """Hash a folder's names, joined by slashes, and their stamps.

    Python hashes numbers alike in every process, but not strings.
    """
    return hash((zlib.crc32(names), *map(_STAMPS, entries))) or 1


def answer_scans() -> None:
    """Answers each list of (folder, digest) with the indexes of those that differ, until its input ends."""
    while size := sys.stdin.buffer.readline():
        folders = marshal.loads(sys.stdin.buffer.read(int(size)))
        evicted: dict[str, bool] = {}
        differing = [at for at, (folder, known) in enumerate(folders) if _look(folder, evicted) != known]
        os.chdir("/")  # or the project's disk could not be unmounted
        print(*differing, flush=True)


def _look(folder: str, evicted: dict[str, bool]) -> int | None:
    try:
        if is_evicted(folder, evicted):
            return None
        os.chdir(folder)  # short names in bytes make the quickest `lstat`, and are why this is a process
        names = [name for name in os.listdir(b".") if name not in _UNSEEN]
        return folder_digest(b"/".join(names), map(os.lstat, names))
    except OSError:
        return None
